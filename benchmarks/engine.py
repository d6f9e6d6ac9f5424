"""One query and all marginals on the bnlearn networks, beside pyAgrum and pgmpy, with fresh random evidence."""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path
from statistics import median

from harness import BAYES, ROOT, alternate, bnlearn_folder, print_table, run, summary, unpacked

HERE = ROOT / "benchmarks"
JOBS = ("query", "marginals")


def contender(name, *arguments):
    return [sys.executable, HERE / "contenders" / f"with_{name}.py", *arguments]


def numbers(output, target):
    """Each probability by variable and state. `bayes query` leaves the variable to its header."""
    rows = [line.split("\t") for line in output.splitlines() if not line.endswith("\tP")]
    return {(target, *row[:-1])[-2:]: float(row[-1]) for row in rows if row[0] != "seconds"}


def check(name, ours, theirs, target):
    ours, theirs = numbers(ours, target), numbers(theirs, target)
    # pyAgrum reads BIF at single precision.
    if ours.keys() != theirs.keys() or max(abs(ours[key] - theirs[key]) for key in ours) > 1e-5:
        sys.exit(f"{name}: the answers differ")


def whole_process(path, kind, job, jobs_file, options):
    """Seconds and megabytes for us and each peer. A peer that is cut off counts as taking just that long."""
    evidence = ", ".join(f"{name}={state}" for name, state in job["evidence"].items())
    ours = [BAYES, kind, path, *([f"P({job['target']}=* | {evidence})"] if kind == "query" else ["-e", evidence])]
    jobs_file.write_text(json.dumps([job]))
    peers = [contender(peer, path, kind, jobs_file) for peer in options.peers]
    timings = alternate([ours, *peers], options.rounds, options.cutoff)
    for timing in timings[1:]:
        if timing.output:
            check(path.stem, timings[0].output, timing.output, job["target"])
    return [(t.seconds, t.megabytes) if t.output or t.seconds >= options.cutoff else None for t in timings]


def in_process(path, kind, jobs, jobs_file, options):
    """The median seconds for a job, over different evidence each time, with the model loaded.

    Ours is timed twice: in a bare interpreter, and with numpy imported beforehand, as pyAgrum has it.
    """
    found = []
    for name, *extra in (["bayes"], ["bayes", "numpy"], ["pyagrum"]):
        jobs_file.write_text(json.dumps(jobs))
        timing = run(contender(name, path, kind, jobs_file, *extra), options.cutoff, keep_partial=True)
        seconds = [float(line[8:]) for line in timing.output.splitlines() if line.startswith("seconds\t")]
        jobs = jobs[: len(seconds)] or jobs
        found.append(seconds or ([options.cutoff] if timing.seconds >= options.cutoff else []))
    return [median(seconds[: len(jobs)]) if seconds else None for seconds in found]


def measure(name, kind, folder, options, ratios):
    path, jobs_file = unpacked(name, folder), folder / "jobs.json"
    drawn = run([sys.executable, HERE / "draw_jobs.py", path, f"{options.seed} {name}", 40, options.evidence])
    jobs = json.loads(drawn.output)
    (seconds, megabytes), *peers = whole_process(path, kind, jobs[0], jobs_file, options)
    ours, with_numpy, theirs = in_process(path, kind, jobs, jobs_file, options)
    row = [name, seconds * 1000, megabytes]
    for peer, timing in zip(options.peers, peers, strict=True):
        row += [timing[0] * 1000, timing[1], timing[0] / seconds] if timing else ["failed", "", ""]
        if timing:
            ratios.setdefault(f"{kind}, whole process, {peer}", {})[name] = timing[0] / seconds
    if theirs:
        ratios.setdefault(f"{kind}, in process, pyagrum", {})[name] = theirs / ours
        ratios.setdefault(f"{kind}, in process with numpy, pyagrum", {})[name] = theirs / with_numpy
    return [*row, ours * 1000, *([theirs * 1000, theirs / ours, theirs / with_numpy] if theirs else ["failed", "", ""])]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*")
    parser.add_argument("--seed", default=os.urandom(2).hex())
    parser.add_argument("--peers", nargs="+", default=["pyagrum", "pgmpy"])
    parser.add_argument("--jobs", nargs="+", default=JOBS, choices=JOBS)
    parser.add_argument("--evidence", default="leaves", choices=("leaves", "half"))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--cutoff", type=float, default=30)
    parser.add_argument("--chart", type=Path, help="write the whole-process ratios against pyAgrum here, as SVG")
    options = parser.parse_args()
    names = options.networks or sorted(path.name.split(".")[0] for path in bnlearn_folder().glob("*.bif.gz"))
    columns = ["network", "ms", "MB", *(text for peer in options.peers for text in (f"{peer} ms", "MB", "ratio"))]
    ratios = {}
    with tempfile.TemporaryDirectory() as folder:
        for kind in options.jobs:
            print(f"\n{kind}, seed {options.seed}\n")
            rows = (measure(name, kind, Path(folder), options, ratios) for name in names)
            print_table([*columns, "loaded: ms", "pyagrum ms", "ratio", "with numpy"], rows)
    print("", *(f"- {label}: {summary(list(found.values()))}" for label, found in ratios.items()), sep="\n")
    if options.chart:
        from chart import ratio_chart

        options.chart.write_text(
            ratio_chart({kind: ratios[f"{kind}, whole process, pyagrum"] for kind in options.jobs})
        )


if __name__ == "__main__":
    main()
