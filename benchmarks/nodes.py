"""Noisy-OR and Gaussian networks as whole processes: how they scale, a diagnosis network, and pgmpy's answers."""

import importlib.util
import json
import os
import sys
import tempfile
from pathlib import Path
from random import Random

from harness import BAYES, alternate, print_table

PGMPY = """
import json, sys, pandas
from pgmpy.models import LinearGaussianBayesianNetwork
model = LinearGaussianBayesianNetwork.load(sys.argv[1])
names, means, covariance = model.predict_probability(pandas.DataFrame([json.loads(sys.argv[2])]))
for place, name in enumerate(names):
    print(name, "mean", means[0, place])
    print(name, "sd", covariance[place, place] ** 0.5)
"""


def write(path: Path, parents: dict[str, list[str]], cpts: dict[str, object], continuous: bool = False) -> Path:
    lines = ["variables:", *(f"  {name}: {'{type: continuous}' * continuous}" for name in cpts), "arcs:"]
    lines += [f"  - {', '.join(names)} -> {child}" for child, names in parents.items() if names]
    path.write_text("\n".join([*lines, "cpts:", *(f"  {name}: {cpt}" for name, cpt in cpts.items())]))
    return path


def noisy_or(strengths: dict[str, float], leak: float) -> str:
    return f"{{noisy_or: {{{', '.join(f'{cause}: {p:.4f}' for cause, p in strengths.items())}}}, leak: {leak}}}"


def causes(folder: Path, count: int, seed: str = "") -> list[object]:
    random, names = Random(seed or count), [f"X{i}" for i in range(count)]
    cpts = {name: f"{random.uniform(1e-4, 2e-3):.6f}" for name in names}
    top = noisy_or({name: random.random() for name in names}, 0.01)
    return [write(folder / f"causes{count}.yaml", {"Top": names}, {**cpts, "Top": top}), "-e", "Top"]


def chain(folder: Path, count: int) -> list[object]:
    random, parents = Random(count), {f"X{i}": [f"X{i - 1}"] for i in range(1, count)}
    cpts: dict[str, object] = {"X0": "{mean: 0, sd: 1}"}
    for name, (parent,) in parents.items():
        mean = f"{random.random():.3f} + {random.uniform(0.9, 1.1):.3f} * {parent}"
        cpts[name] = f"{{mean: {mean}, sd: {random.uniform(0.5, 2):.3f}}}"
    return [write(folder / f"chain{count}.yaml", parents, cpts, continuous=True), "-e", f"X{count - 1}=3"]


def scaling(folder: Path) -> list[list[object]]:
    rows = []
    for name, make, query in (("noisy-OR", causes, "P(X0)"), ("Gaussian chain", chain, "E(X0)")):
        for command, *rest in (["query", query], ["marginals"]):
            small, large = alternate([[BAYES, command, *make(folder, count), *rest] for count in (500, 5000)], 3)
            assert small.output and large.output
            rows.append([name, command, small.seconds, large.seconds, large.seconds / small.seconds])
    return rows


def diseases_and_findings(folder: Path, causes_a_finding: int, seed: str = "") -> list[object]:
    """500 diseases, 100 negative and 12 positive findings."""
    random, diseases = Random(seed or 0), [f"D{i}" for i in range(500)]
    parents = {f"F{i}": random.sample(diseases, causes_a_finding) for i in range(112)}
    cpts: dict[str, object] = {name: f"{random.uniform(1e-3, 0.03):.5f}" for name in diseases}
    cpts |= {name: noisy_or({d: random.uniform(0.02, 0.6) for d in some}, 0.005) for name, some in parents.items()}
    evidence = ", ".join("~" * (place >= 12) + name for place, name in enumerate(parents))
    return [write(folder / f"diagnosis{causes_a_finding}.yaml", parents, cpts), "-e", evidence]


def diagnosis(folder: Path, causes_a_finding: int) -> list[object]:
    options = diseases_and_findings(folder, causes_a_finding)
    one, every = alternate([[BAYES, "query", *options, "P(D0)"], [BAYES, "marginals", *options]], 3, cutoff=120)
    assert one.output and every.output
    return [causes_a_finding, one.seconds, every.seconds, every.megabytes]


def gaussian_file(name: str) -> Path:
    """From BAYES_CORPUS, or else the copy that pgmpy carries."""
    if "BAYES_CORPUS" in os.environ:
        return Path(os.environ["BAYES_CORPUS"], "gaussian", f"{name}.json")
    return next(Path(importlib.util.find_spec("pgmpy").origin).parent.rglob(f"{name}.json"))


def against_pgmpy(folder: Path, name: str) -> list[object]:
    """Every mean and standard deviation, with a tenth of the variables observed."""
    source, random = gaussian_file(name), Random(0)
    cpds = json.loads(source.read_text())["cpds"]
    cpts: dict[str, object] = {}
    for node, cpd in cpds.items():
        terms = [f"{weight} * G{parent}" for parent in cpd["parents"] for weight in cpd["coefficients"][parent]]
        mean = " + ".join([str(cpd["coefficients"]["(Intercept)"][0]), *terms])
        cpts[f"G{node}"] = f"{{mean: {mean}, variance: {cpd['variance'][0]}}}"  # some of the names are numbers
    parents = {f"G{node}": [f"G{parent}" for parent in cpd["parents"]] for node, cpd in cpds.items()}
    seen = {node: round(random.uniform(0, 8), 2) for node in random.sample(list(cpds), len(cpds) // 10)}
    path = write(folder / f"{name}.yaml", parents, cpts, continuous=True)
    command = [BAYES, "marginals", path, "-e", ", ".join(f"G{node}={value}" for node, value in seen.items())]
    ours, theirs = alternate([command, [sys.executable, "-c", PGMPY, source, json.dumps(seen)]], 3, cutoff=120)
    found = {(node[1:], row): float(value) for node, row, value in map(str.split, ours.output.splitlines()[1:])}
    gap = max(abs(found[node, row] - float(value)) for node, row, value in map(str.split, theirs.output.splitlines()))
    assert gap < 1e-4  # pgmpy rounds its covariances to eight places
    return [name, ours.seconds, theirs.seconds, theirs.seconds / ours.seconds, gap]


def main():
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["network", "command", "500, s", "5,000, s", "ratio"], scaling(Path(scratch)))
        print()
        rows = (diagnosis(Path(scratch), count) for count in (10, 50, 200, 500))
        print_table(["causes of each finding", "one disease, s", "every disease, s", "MB"], rows)
        print()
        if importlib.util.find_spec("pgmpy") is None:
            sys.exit('The comparison needs pgmpy: run `pip install ".[benchmarks]"`.')
        rows = (against_pgmpy(Path(scratch), name) for name in ("ecoli70", "arth150"))
        print_table(["network", "bayes, s", "pgmpy, s", "ratio", "largest difference"], rows)


if __name__ == "__main__":
    main()
