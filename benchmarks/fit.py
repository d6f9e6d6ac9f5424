"""`bayes fit`: counting and EM beside pyAgrum, naive Bayes beside scikit-learn, and memory on ten million cases.

Counting is timed file to file. For EM a fifth of the cells are blank; pyAgrum's time for a round leaves out its start
and its reading, and ours is the whole process divided by its rounds. "large-em" times two rounds on diabetes, with
30% of the cells of 300 cases blank.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path
from random import Random

import numpy as np
from harness import BAYES, ROOT, alternate, print_table, run, summary, unpacked
from tables import read_nodes

import bayescli

NETWORKS = ("alarm", "insurance", "hepar2", "win95pts")
PARTS = ("counts", "em", "large-em", "naive", "memory")
PEER = sys.executable, ROOT / "benchmarks" / "contenders" / "fit_pyagrum.py"
CLASSES = {"house-votes": "party", "mushroom": "poisonous", "iris": "class", "titanic": "Survived"}
TITANIC_COLUMNS = "Sex,Pclass,Age,SibSp,Parch,Fare,Embarked"
OUR_ROUNDS = 30


def sample(network, count, seed, path):
    drawn = Random(f"{seed} {network.stem}").randrange(2**32)
    return [BAYES, "sample", network, "-n", str(count), "--seed", str(drawn), "-o", path]


def blank(path, share=0.2):
    header, *lines = path.read_text().splitlines()
    cells = np.array([line.split(",") for line in lines], object)
    cells[np.random.default_rng(len(lines)).random(cells.shape) < share] = "?"
    path.write_text("\n".join([header, *map(",".join, cells), ""]))


def entries(path):
    """Every probability of a network, by names, since programs order things differently."""
    nodes, found = read_nodes(path), {}
    for child, node in nodes.items():
        family = [[(name, state) for state in nodes[name].states] for name in (*node.parents, child)]
        found |= {(case[-1], frozenset(case)): p for case, p in zip(product(*family), node.entries, strict=True)}
    return found


def gap(ours, theirs):
    other = entries(theirs)
    return max(abs(p - other[key]) for key, p in entries(ours).items())


def structure_of(network):
    """A file of its variables and arcs alone. Given tables, we would keep some rows that pyAgrum fits."""
    nodes, path = read_nodes(network), network.with_suffix(".json")
    variables = {name: node.states for name, node in nodes.items()}
    arcs = [[parent, child] for child, node in nodes.items() for parent in node.parents]
    path.write_text(json.dumps({"variables": variables, "arcs": arcs}))
    return path


def files_for(name, folder, count, seed):
    """The network, cases drawn from it, and where we and the peer are to write."""
    network, cases = unpacked(name, folder), folder / "cases.csv"
    subprocess.run(sample(network, count, seed, cases), check=True)
    return network, cases, folder / "ours.yaml", folder / "peer.bif"


def counts(name, folder, options):
    network, cases, ours, theirs = files_for(name, folder, options.cases, options.seed)
    commands = [BAYES, "fit", cases, "--network", structure_of(network), "-o", ours], [*PEER, network, cases, theirs]
    mine, peer = alternate(commands, options.rounds, 600)
    if None in (mine.output, peer.output) or gap(ours, theirs) > 1e-5:  # pyAgrum writes BIF at single precision
        sys.exit(f"{name}: the tables differ")
    return name, f"{options.cases:,}", mine.seconds, mine.megabytes, peer.seconds, peer.seconds / mine.seconds


def em(name, folder, options):
    network, cases, ours, theirs = files_for(name, folder, options.em_cases, options.seed)
    # Both start from a rough fit: pyAgrum gives up if its first round loses likelihood, as it may from the truth.
    first_cases = "".join(cases.read_text().splitlines(True)[:20])
    rough = run([BAYES, "fit", "-", "--network", structure_of(network)], stdin=first_cases)
    run([BAYES, "convert", "-", network], stdin=rough.output)
    blank(cases)
    command = [BAYES, "fit", cases, "--network", network, "--tolerance", "0", "-o", ours, "--rounds"]
    said = subprocess.run([*command, str(OUR_ROUNDS)], capture_output=True, text=True, check=True).stderr
    rounds = int(said.rpartition("\nround ")[2].partition(":")[0])
    mine = alternate([[*command, OUR_ROUNDS]], options.rounds, 600)[0].seconds / rounds
    peer = float(run([*PEER, network, cases, theirs, 2], 3600).output)
    run([*command, 2])
    # The paths differ a little: we sum out a blank that has nothing observed below it, and pyAgrum fills it in.
    if (largest := gap(ours, theirs)) > max(0.1, 2 / options.em_cases**0.5):
        sys.exit(f"{name}: the tables differ by {largest}")
    return name, f"{options.em_cases:,}", largest, mine, peer, peer / mine


def large_em(folder, options):
    network, cases, ours, _ = files_for("diabetes", folder, 300, options.seed)
    blank(cases, 0.3)
    (timing,) = alternate([[BAYES, "fit", cases, "--network", network, "--rounds", 2, "-o", ours]], options.rounds, 600)
    return "diabetes", "failed" if timing.output is None else timing.seconds, timing.megabytes


def scikit_learn(rows, label, marginals):
    """Its posteriors. It takes no blanks, so it has a model for each column, fitted to the cases that have that."""
    from scipy.special import softmax
    from sklearn.naive_bayes import CategoricalNB, GaussianNB

    names, classes = np.unique([row[label] for row in rows], return_inverse=True)
    logs = np.tile(np.log(np.bincount(classes) + 1.0), (len(rows), 1))
    even = np.full(len(names), 1 / len(names))
    for name in marginals.keys() - {label}:
        cells = np.array([row[name] for row in rows])
        filled = ~np.isin(cells, ["", "?"])
        if "sd" in marginals[name]:
            model, column = GaussianNB(priors=even, var_smoothing=0), cells[filled].astype(float)
        else:
            model, column = CategoricalNB(alpha=1, class_prior=even), np.unique(cells[filled], return_inverse=True)[1]
        logs[filled] += model.fit(column[:, None], classes[filled]).predict_joint_log_proba(column[:, None])
    return names, softmax(logs, axis=1)


def naive(name, folder):
    cases, label, model = Path(os.environ["BAYES_CORPUS"], "data", f"{name}.csv"), CLASSES[name], folder / "naive.yaml"
    fitting = run(
        [BAYES, "fit", cases, "--naive", label, "-o", model, *["--over", TITANIC_COLUMNS] * (name == "titanic")]
    )
    rows = list(csv.DictReader(run([BAYES, "predict", model, cases, "--target", label]).output.splitlines()))
    names, theirs = scikit_learn(rows, label, bayescli.load(str(model)).marginals())
    ours = np.array([[float(row[f"P({label}={state})"]) for state in names] for row in rows])
    if (largest := abs(ours - theirs).max()) > 1e-9:
        sys.exit(f"{name}: the posteriors differ by {largest}")
    return name, f"{len(rows):,}", fitting.seconds, float(largest)


def memory(hidden, folder, options):
    network, fifo = unpacked("alarm", folder), folder / f"cases{hidden}"
    os.mkfifo(fifo)
    columns = ",".join(name for name in read_nodes(network) if name != hidden)
    with subprocess.Popen([*sample(network, 10_000_000, options.seed, fifo), "--over", columns]):
        timing = run([BAYES, "fit", fifo, "--network", network, "--rounds", 2], 1800)
    label = f"without {hidden}, two rounds of EM" if hidden else "complete"
    return label, "failed" if timing.output is None else timing.seconds, timing.megabytes


def compare(title, columns, rows):
    print(f"\n{title}\n")
    ratios = []
    print_table([*columns, "ratio"], (ratios.append(row[-1]) or row for row in rows))
    print(f"\n{summary(ratios)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=NETWORKS)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--cases", type=int, default=500_000)
    parser.add_argument("--em-cases", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=3, help="runs of each command")
    parser.add_argument("--seed", default="1")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if "counts" in options.parts:
            columns = "network", "cases", "bayes s", "MB", "pyAgrum s"
            compare("Complete cases", columns, (counts(name, folder, options) for name in options.networks))
        if "em" in options.parts:
            columns = "network", "cases", "largest gap after two rounds", "bayes s", "pyAgrum s"
            compare("A round of EM", columns, (em(name, folder, options) for name in options.networks))
        if "large-em" in options.parts:
            print("\nTwo rounds of EM on a large network\n")
            print_table(["network", "s", "MB"], [large_em(folder, options)])
        if "memory" in options.parts:
            print("\nTen million alarm cases, from a pipe\n")
            print_table(["cases", "s", "MB"], (memory(hidden, folder, options) for hidden in ("", "LVFAILURE")))
        if "naive" in options.parts and "BAYES_CORPUS" in os.environ:
            print("\nNaive Bayes, on the data sets in BAYES_CORPUS\n")
            columns = "data", "cases", "bayes s", "largest gap from scikit-learn's posteriors"
            print_table(columns, (naive(name, folder) for name in CLASSES))


if __name__ == "__main__":
    main()
