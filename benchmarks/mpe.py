"""`bayes mpe` against toulbar2 on the UAI competitions' networks, with their evidence: whole processes, in seconds.

BAYES_CORPUS names a folder with `uai/NAME.uai.gz` and, where there is evidence, `uai/NAME.uai.evid`. The rows are
compared by their probabilities, worked out here from the file's tables.
"""

import argparse
import gzip
import os
import sys
import tempfile
from importlib.util import find_spec
from math import log, prod
from pathlib import Path

from harness import BAYES, alternate, print_table
from nodes import causes, diseases_and_findings

TOULBAR2 = """
import sys, pytoulbar2
solver = pytoulbar2.CFN()
solver.Read(sys.argv[1])
print(*solver.Solve()[0])
"""


def log_probability(text, row):
    words = iter(text.split()[1:])
    sizes = [int(next(words)) for _ in range(int(next(words)))]
    scopes = [[int(next(words)) for _ in range(int(next(words)))] for _ in range(int(next(words)))]
    total = 0.0
    for scope in scopes:
        table = [float(next(words)) for _ in range(int(next(words)))]
        index = sum(row[v] * prod(sizes[later] for later in scope[axis + 1 :]) for axis, v in enumerate(scope))
        total += log(table[index])
    return total


def measure(packed, folder):
    path, evidence = folder / packed.stem, packed.with_suffix(".evid")
    text = gzip.decompress(packed.read_bytes()).decode()
    path.write_text(text)
    commands, given = [[BAYES, "mpe", path]], {}
    if evidence.exists():
        commands[0] += ["-e", f"@{evidence}"]
        Path(f"{path}.evid").write_bytes(evidence.read_bytes())  # where toulbar2 looks for it
        numbers = list(map(int, evidence.read_text().split()))
        given = dict(zip(numbers[1::2], numbers[2::2], strict=True))
    if find_spec("pytoulbar2"):
        commands.append([sys.executable, "-c", TOULBAR2, path])
    ours, *peer = alternate(commands, rounds=3)
    if ours.output is None:
        return [path.stem, f"status {ours.status}", "", ""]
    if not peer or peer[0].output is None:
        return [path.stem, ours.seconds, "", ""]
    names, states = (line.split()[:-1] for line in ours.output.splitlines())
    row = given | dict(zip(map(int, names), map(int, states), strict=True))
    theirs = list(map(int, peer[0].output.splitlines()[-1].split()))
    return [
        path.stem,
        ours.seconds,
        peer[0].seconds,
        f"{log_probability(text, row) - log_probability(text, theirs):.1g}",
    ]


def noisy(folder, seed):
    """No peer reads these: as tables they would have up to 2^500 rows."""
    jobs = {"one effect of 500 causes": causes(folder, 500, seed)}
    for count in (10, 200):
        jobs[f"500 diseases, {count} to each of 112 findings"] = diseases_and_findings(folder, count, seed)
    for name, arguments in jobs.items():
        (timing,) = alternate([[BAYES, "mpe", *arguments]], rounds=1, cutoff=90)
        yield name, timing.seconds if timing.output else f"status {timing.status}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--noisy", action="store_true", help="time generated networks of noisy-OR nodes instead")
    parser.add_argument("--seed", default="1")
    options = parser.parse_args()
    if not options.noisy and "BAYES_CORPUS" not in os.environ:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        if options.noisy:
            print_table(["network", "s"], noisy(Path(folder), options.seed))
            return
        files = sorted(Path(os.environ["BAYES_CORPUS"], "uai").glob("*.uai.gz"))
        columns = ["network", "bayes", "toulbar2", "log of our row's probability over theirs"]
        print_table(columns, (measure(file, Path(folder)) for file in files))


if __name__ == "__main__":
    main()
