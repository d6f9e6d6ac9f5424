"""Each feature on a usual input and on ten times that: whole-process time and peak memory.

A job writes its input of a given size in the working folder, and returns its command line.
"""

import argparse
import os
import tempfile
from itertools import pairwise
from pathlib import Path
from random import Random

from harness import BAYES, alternate, print_table

random = Random(1)
JOBS = {}


def job(usual, unit):
    def register(function):
        JOBS[function.__name__] = function, usual, unit
        return function

    return register


def chance():
    return round(random.uniform(0.05, 0.95), 3)


def saved(lines, suffix):
    """Written a line at a time, because a child process starts its count of peak memory from ours."""
    with tempfile.NamedTemporaryFile("w", suffix=suffix, dir=".", delete=False) as file:
        file.writelines(f"{line}\n" for line in lines)
    return file.name


def network(**sections):
    """A file from the lines under each of its keys."""
    lines = (line for key, items in sections.items() for line in [f"{key}:", *(f"  {item}" for item in items)])
    return saved(lines, ".yaml")


def names_of(size):
    return [f"X{i}" for i in range(size)]


def chain_sections(size):
    names = names_of(size)
    rows = [f"{child}: {{{parent}: {chance()}, else: {chance()}}}" for parent, child in pairwise(names)]
    arcs = [f"- {parent} -> {child}" for parent, child in pairwise(names)]
    return {"variables": [f"{name}:" for name in names], "arcs": arcs, "cpts": ["X0: 0.3", *rows]}


def cases(rows, columns):
    """Boolean columns, each a noisy copy of the one before."""

    def lines():
        yield ",".join(names_of(columns))
        for _ in range(rows):
            value = random.random() < 0.5
            yield ",".join("yes" if (value := value ^ (random.random() < 0.2)) else "no" for _ in range(columns))

    return saved(lines(), ".csv")


def readings(rows, draw):
    return saved((draw() if row else "Z" for row in range(rows + 1)), ".csv")


def hidden_chain():
    cpts = ["X: {'X[t-1]': 0.9, else: 0.2}", "Z: {X: 0.8, else: 0.3}"]
    return network(variables=["X:", "Z:"], arcs=["- X[t-1] -> X -> Z"], initial=["X: 0.5"], cpts=cpts)


def hidden_gaussian(lag=1):
    return network(
        variables=["X: {type: continuous}", "Z: {type: continuous}"],
        arcs=[f"- X[t-{each}] -> X" for each in sorted({1, lag})] + ["- X -> Z"],
        initial=["X: {mean: 0, sd: 2}"],
        cpts=[f"X: {{mean: '0.5 * X[t-1] + 0.4 * X[t-{lag}]', sd: 1}}", "Z: {mean: X, sd: 1}"],
    )


def truths(rows):
    return readings(rows, lambda: random.choice(["yes", "no"]))


def numbers(rows):
    return readings(rows, lambda: f"{random.gauss(0, 2):.3f}")


def stages_sections(size):
    """A machine that is seen, and may be mended, at each stage."""
    sections = {"variables": ["X0:"], "arcs": [], "cpts": ["X0: 0.3"], "utilities": []}
    for i in range(size):
        sections["variables"] += [f"D{i}: {{type: decision}}", f"U{i}: {{type: utility}}", f"X{i + 1}:"]
        sections["arcs"] += [f"- X{i} -> D{i}", f"- X{i}, D{i} -> X{i + 1}, U{i}"]
        sections["cpts"].append(f"X{i + 1}: {{D{i}: 0.1, '~D{i}, X{i}': 0.9, else: 0.3}}")
        sections["utilities"].append(f"U{i}: {{D{i}: -3, '~D{i}, X{i}': -10, else: 0}}")
    return sections


def diagram_sections(size):
    """One decision that sees the middle of a chain, and is paid by its end."""
    sections, last = chain_sections(size), f"X{size - 1}"
    sections["variables"] += ["D: {type: decision}", "U: {type: utility}"]
    sections["arcs"] += [f"- X{size // 2} -> D", f"- {last}, D -> U"]
    return sections | {"utilities": [f"U: {{'D, {last}': 5, ~D: 0, else: -4}}"]}


def with_parameter(size):
    sections = chain_sections(size)
    sections["cpts"][0] = "X0: p"
    return sections | {"parameters": ["p: 0.3"], "outputs": [f"- P(X{size - 1})"]}


@job(200, "terms")
def sum_of_variables(size):
    names = names_of(size)
    path = network(variables=[f"{name}:" for name in names], cpts=[f"{name}: 1/{size}" for name in names])
    return ["query", path, f"P({' + '.join(names)} >= 5)"]


@job(5000, "rows")
def pasted_table(size):
    rows = (f"a{row // 50} b{row % 50} {random.randrange(1, 99)}" for row in range(size))
    return ["query", saved(["joint: |", "  A B count", *(f"  {row}" for row in rows)], ".yaml"), "P(B=b1 | A=a1)"]


@job(300, "tables")
def pasted_tables(size):
    sections, pairs = chain_sections(size), pairwise(names_of(size))
    sections["cpts"][1:] = [f"{b}: |\n    {a} P({b})\n    t {chance()}\n    f {chance()}" for a, b in pairs]
    return ["query", network(**sections), f"P(X0 | X{size - 1})"]


@job(300, "variables")
def partial_network(size):
    sections = chain_sections(size)
    del sections["cpts"][0]
    return ["marginals", network(**sections), "-e", "X0"]


@job(100, "bins")
def bins(size):
    path = network(variables=[f"X: {{bins: {list(range(1, size))}}}", "Y:"], arcs=["- X -> Y"], cpts=binned_rows(size))
    return ["query", path, f"P(X >= {size // 2} | Y)"]


def binned_rows(size):
    inner = (f"  {edge} <= X < {edge + 1}: {chance()}" for edge in range(1, size - 1))
    return ["X: uniform", "Y:", *inner, "  else: 0.5"]


@job(300, "variables")
def jeffreys_rule(size):
    return ["marginals", network(**chain_sections(size)), "-e", f"P(X1)=0.8, P(X2)=0.6, P(X{size - 1})=0.3"]


@job(300, "parameters")
def parameters(size):
    names = names_of(size)
    path = network(
        parameters=[f"p{i}: {chance()}" for i in range(size)],
        variables=[f"{name}: {{type: continuous}}" for name in names],
        arcs=[f"- {parent} -> {child}" for parent, child in pairwise(names)],
        cpts=["X0: {mean: p0, sd: 1}", *(f"X{i}: {{mean: p{i} * X{i - 1}, sd: 1}}" for i in range(1, size))],
    )
    return ["query", path, f"SD(X{size - 1})"]


@job(100, "stages")
def decide_by_stages(size):
    return ["decide", network(**stages_sections(size))]


@job(300, "variables")
def decide_by_variables(size):
    return ["decide", network(**diagram_sections(size))]


@job(30, "variables")
def value_of_information(size):
    return ["advise", network(**diagram_sections(size))]


@job(100, "scenarios")
def scenarios(size):
    lines = [f"S{i}: {{set: {{p: {chance()}}}, evidence: X{i % 20}}}" for i in range(size)]
    return ["compare", network(**with_parameter(30), scenarios=lines)]


@job(100, "values")
def sweep(size):
    return ["compare", network(**with_parameter(30)), "--sweep", "p=" + ",".join(str(i / size) for i in range(size))]


@job(100, "variables")
def report_on_a_network(size):
    return ["report", network(**with_parameter(size))]


@job(30, "variables")
def report_on_a_diagram(size):
    return ["report", network(**diagram_sections(size))]


@job(5000, "steps")
def unroll(size):
    return ["convert", hidden_chain(), "--steps", size]


@job(4000, "steps")
def query_a_series(size):
    return ["query", hidden_chain(), f"P(X[0] | Z[0..{size - 1}])"]


@job(10**6, "steps")
def far_step(size):
    return ["query", hidden_chain(), f"P(X[{size}] | Z[0])"]


@job(100_000, "steps")
def track_a_chain(size):
    return ["track", hidden_chain(), truths(size), "--target", "X", "--smooth"]


@job(50_000, "steps")
def track_by_kalman(size):
    return ["track", hidden_gaussian(), numbers(size), "--target", "X", "--smooth"]


@job(500, "steps")
def track_at_lag_24(size):
    return ["track", hidden_gaussian(24), numbers(size), "--target", "X", "--smooth"]


@job(20_000, "steps")
def fit_a_chain(size):
    return ["fit", truths(size), "--network", hidden_chain(), "--rounds", 10, "--seed", 1]


@job(5000, "steps")
def fit_by_kalman(size):
    return ["fit", numbers(size), "--network", hidden_gaussian(), "--rounds", 10, "--seed", 1]


@job(20_000, "rows")
def learn_by_rows(size):
    return ["learn", cases(size, 20), "--seed", 1]


@job(50, "columns")
def learn_by_columns(size):
    return ["learn", cases(2000, size), "--seed", 1]


@job(20_000, "rows")
def evaluate(size):
    return ["evaluate", network(**chain_sections(20)), cases(size, 20), "--target", "X9", "--folds", 5, "--seed", 1]


def rows(options):
    for name in options.jobs or JOBS:
        write, usual, unit = JOBS[name]
        small, large = alternate([[BAYES, *write(size)] for size in (usual, 10 * usual)], options.rounds, cutoff=60)
        figures = small.seconds, large.seconds, large.megabytes, large.seconds / small.seconds
        yield name.replace("_", " "), f"{usual:,} {unit}", *figures, small.status or large.status


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=", ".join(JOBS))
    parser.add_argument("--rounds", type=int, default=3)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print_table(["job", "usual input", "s", "10x: s", "MB", "time grows", "exit status"], rows(parser.parse_args()))
        os.chdir(Path(folder).parent)
