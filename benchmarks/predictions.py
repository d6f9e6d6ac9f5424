"""The time that the progress bar predicts for all marginals, beside the CPU time then taken on one core.

It runs the bnlearn networks and the UAI ones with their evidence, in floats and with `--exact`. Jobs that are
predicted to take under a third of a second are too short for a bar, and are not listed.
"""

import argparse
import os
import tempfile
import time
import warnings
from contextlib import contextmanager
from pathlib import Path

from harness import bnlearn_folder, print_table, unpacked

import bayescli
from bayescli.api.listener import Listener
from bayescli.engine import slicing

SHORTEST = 0.3


class Stopwatch(Listener):
    """Adds up the predictions of a job's plans and the time that they take. It stops a job at the cut-off."""

    def __init__(self, cutoff):
        self.cutoff, self.predicted, self.taken = cutoff, 0.0, 0.0

    def schedule(self, *arguments, original=slicing.schedule):
        chosen = original(*arguments)
        self.predicted += chosen.seconds
        if self.predicted > self.cutoff:
            raise TimeoutError
        return chosen

    @contextmanager
    def progress(self, label, total):
        start = time.process_time()
        yield lambda amount: None
        if "predicted" in label:
            self.taken += time.process_time() - start


def jobs(folder, names):
    for packed in sorted(bnlearn_folder().glob("*.bif.gz")):
        if (name := packed.name.split(".")[0]) in (names or [name]):
            yield name, unpacked(name, folder), ""
    for path in sorted(bnlearn_folder().parent.glob("uai/*.uai.gz")):
        if (name := path.name.split(".")[0]) in (names or [name]):
            evidence = path.with_name(f"{name}.uai.evid")
            yield name, path, evidence if evidence.exists() else ""


def rows(folder, options):
    for name, path, evidence in jobs(folder, options.networks):
        for exact in (False, True):
            watch = Stopwatch(options.cutoff)
            slicing.schedule = watch.schedule
            try:
                model = bayescli.load(path, exact=exact).using(jobs=1, listener=watch)
                start = time.process_time()
                model.marginals(evidence)
            except bayescli.InvalidNetworkError:  # a Markov network
                break
            except (TimeoutError, bayescli.LimitError):
                yield name, "--exact" if exact else "", "too long", "", "", ""
                continue
            if max(watch.predicted, whole := time.process_time() - start) > SHORTEST:
                ratio = watch.taken / watch.predicted if watch.predicted else ""
                yield name, "--exact" if exact else "", watch.predicted, watch.taken, ratio, whole


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*")
    parser.add_argument("--cutoff", type=float, default=30, help="predicted seconds, past which a job is not run")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as the command has it
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            ["network", "", "predicted", "taken", "ratio", "whole job"], rows(Path(folder), parser.parse_args())
        )


if __name__ == "__main__":
    main()
