"""This checkout beside an earlier git revision, taking turns on the same inputs.

A ratio is this checkout's best time over the revision's, so above 1 is slower. The exit status is 1 if a job fails.
"""

import argparse
import compileall
import io
import re
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import commands
import fit
import formats
import nodes
import predict
from harness import BAYES, ROOT, Timing, print_table, run, unpacked

HERE = ROOT / "benchmarks"
HOME = ROOT / "networks" / "home.yaml"
FEWEST_ROUNDS = 3


def wall_time(timing: Timing) -> float:
    return timing.seconds


def printed_time(timing: Timing) -> float:
    return float(timing.output)


def time_in_questions(timing: Timing) -> float:
    return sum(map(float, re.findall(r"^seconds\t(.*)", timing.output, re.MULTILINE)))


class Job(NamedTuple):
    name: str
    command: Sequence[object]  # starts with BAYES or with this Python
    stdin: str = ""
    seconds: Callable[[Timing], float] = wall_time


def start_up(folder: Path, seed: str) -> Iterator[Job]:
    yield Job("`query`", [BAYES, "query", HOME, "P(~B | ~D)"])
    yield Job("`query --exact`", [BAYES, "query", HOME, "P(~B | ~D)", "--exact"])
    yield Job("`query`, facts", [BAYES, "query", HOME.with_stem("liver"), "P(P | J, B)"])
    yield Job("`build`", [BAYES, "build", HOME, "--order", "H,D,L,B,O"])
    yield Job("`shell`", [BAYES, "shell", HOME], "observe ~D\nP(B)\n")
    yield Job("`--help`", [BAYES, "--help"])


def every_command(name: str, folder: Path, seed: str) -> Iterator[Job]:
    path = HOME if name == "home" else unpacked(name, folder)
    for label, (command, stdin) in commands.calls(path, folder, seed, predicted=50).items():
        yield Job(label, command, stdin)


def loaded(folder: Path, seed: str) -> Iterator[Job]:
    """Questions from Python, leaving out the time to start and to load."""
    for name, count in (("alarm", 200), ("hepar2", 100), ("pathfinder", 40), ("munin", 5)):
        path, questions = unpacked(name, folder), folder / f"{name}.json"
        questions.write_text(run([sys.executable, HERE / "draw_jobs.py", path, seed, count]).output)
        for kind in ("query", "marginals"):
            command = [sys.executable, HERE / "contenders" / "with_bayes.py", path, kind, questions, "text"]
            yield Job(f"`{kind}` {count} times, {name}", command, seconds=time_in_questions)


def loading(folder: Path, seed: str) -> Iterator[Job]:
    small = formats.saved("asia", folder)
    for name in ("munin", "barley"):
        large = formats.saved(name, folder)
        for target in formats.SUFFIXES:
            command = [sys.executable, "-c", formats.OURS + formats.TIMER, small[target], large[target]]
            yield Job(f"{target}, {name}", command, seconds=printed_time)


def cases(folder: Path, seed: str) -> Iterator[Job]:
    for name in ("alarm", "hepar2"):
        network, path, result = unpacked(name, folder), folder / "cases.csv", folder / "result.csv"
        for kind, count in (("leaves", 100_000), ("scattered", 10_000)):
            target = predict.write_cases(network, kind, count, seed, path)
            command = [BAYES, "predict", network, path, "--target", target, "-o", result]
            yield Job(f"`predict` {count:,}, {kind}, {name}", command)
        yield Job(f"`sample` 200,000, {name}", fit.sample(network, 200_000, seed, result))
        subprocess.run(fit.sample(network, 200_000, seed, path), check=True)
        yield Job(f"`fit` 200,000, {name}", [BAYES, "fit", path, "--network", network])
        yield Job(f"`fit --naive` 200,000, {name}", [BAYES, "fit", path, "--naive", target])
        subprocess.run(fit.sample(network, 2000, seed, path), check=True)
        fit.blank(path)
        command = [BAYES, "fit", path, "--network", network, "--tolerance", 0, "--rounds", 10]
        yield Job(f"ten rounds of EM on 2,000, {name}", command)


def richer_nodes(folder: Path, seed: str) -> Iterator[Job]:
    for name, options, query in (
        ("noisy-OR of 2,000", nodes.causes(folder, 2000), "P(X0)"),
        ("500 diseases", nodes.diseases_and_findings(folder, 50), "P(D0)"),
        ("Gaussian chain of 2,000", nodes.chain(folder, 2000), "E(X0)"),
    ):
        yield Job(f"`query`, {name}", [BAYES, "query", *options, query])
        yield Job(f"`marginals`, {name}", [BAYES, "marginals", *options])
    harvest, path = HOME.with_stem("harvest"), folder / "harvest.csv"
    yield Job("`query`, harvest", [BAYES, "query", harvest, "P(Sells | Crop > 30)"])
    yield Job("`sample` 100,000, harvest", fit.sample(harvest, 100_000, seed, path))
    subprocess.run(fit.sample(harvest, 100_000, seed, path), check=True)
    yield Job("`predict` 100,000, harvest", [BAYES, "predict", harvest, path, "--target", "Crop"])
    yield Job("`fit` 100,000, harvest", [BAYES, "fit", path, "--network", harvest])


GROUPS = {
    "startup": start_up,
    "home": partial(every_command, "home"),
    "hepar2": partial(every_command, "hepar2"),
    "munin": partial(every_command, "munin"),
    "loaded": loaded,
    "formats": loading,
    "cases": cases,
    "nodes": richer_nodes,
}


def export(revision: str, tree: Path) -> None:
    """Writes the revision's files, with the bytecode that an installed package would have."""
    archive = subprocess.run(["git", "-C", ROOT, "archive", "--format=zip", revision], stdout=subprocess.PIPE)
    if archive.returncode:
        sys.exit(f"git could not export {revision}")
    zipfile.ZipFile(io.BytesIO(archive.stdout)).extractall(tree)
    compileall.compile_dir(tree / "bayescli", quiet=1)


def under(tree: Path, command: Sequence[object]) -> list[object]:
    """The command, made to use the package in this tree rather than the installed one or the working folder's."""
    program, *arguments = command
    if program == BAYES:
        arguments = ["-m", "bayescli", *arguments]
    if arguments[0] in ("-m", "-c"):
        arguments = ["-P", *arguments]
    return ["env", f"PYTHONPATH={tree}", sys.executable, *arguments]


def best_times(job: Job, trees: Sequence[Path], seconds: float) -> list[float | None]:
    """Each tree's least time, or None for one that fails. They take turns, and take turns to go first."""
    times = {tree: [] for tree in trees}
    deadline, rounds = time.perf_counter() + seconds, 0
    while rounds < FEWEST_ROUNDS or time.perf_counter() < deadline:
        for tree in reversed(trees) if rounds % 2 else trees:
            timing = run(under(tree, job.command), cutoff=120, stdin=job.stdin, keep_partial=True)
            answered_no = timing.status == 1 and timing.output == "false\n"
            if timing.status and not answered_no:
                return [None if each == tree else min(times[each], default=0.0) for each in trees]
            times[tree].append(job.seconds(timing))
        rounds += 1
    return [min(times[tree]) for tree in trees]


def rows(folder: Path, options: argparse.Namespace, ratios: dict[str, float | None]) -> Iterator[list[object]]:
    for group in options.groups or GROUPS:
        for job in GROUPS[group](folder, options.seed):
            if not re.search(options.match, job.name.replace("`", "")):
                continue
            name = f"{group}: {job.name}"
            before, now = best_times(job, [folder / "revision", ROOT], options.seconds)
            if before is None or now is None:
                ratios[name] = None
                yield [name, "failed" * (before is None), "failed" * (now is None), ""]
            else:
                ratios[name] = now / before
                yield [name, before * 1000, now * 1000, f"{now / before:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("revision")
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; by default, all")
    parser.add_argument("-k", "--match", default="", metavar="REGEX", help="only the jobs whose names match")
    parser.add_argument("--seconds", type=float, default=1.2, help="a job is repeated for at least this long")
    parser.add_argument("--seed", default="41")
    options, ratios = parser.parse_args(), {}
    if unknown := set(options.groups) - GROUPS.keys():
        parser.error(f"there is no group {min(unknown)}; the groups are {', '.join(GROUPS)}")
    with tempfile.TemporaryDirectory() as folder:
        export(options.revision, Path(folder, "revision"))
        print_table(["job", f"{options.revision}, ms", "now, ms", "ratio"], rows(Path(folder), options, ratios))
    timed = {name: ratio for name, ratio in ratios.items() if ratio is not None}
    if timed:
        worst = max(timed, key=timed.get)
        print(f"\nGeometric mean {geometric_mean(timed.values()):.2f}; worst {timed[worst]:.2f}, in {worst}")
    if not ratios:
        sys.exit("No job's name matches.")
    if len(timed) < len(ratios):
        sys.exit(f"{len(ratios) - len(timed)} of {len(ratios)} jobs failed.")


if __name__ == "__main__":
    main()
