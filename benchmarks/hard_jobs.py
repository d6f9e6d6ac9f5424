"""The jobs on which we are nearest to losing, in one run: each script beside its peer, once for every seed."""

import argparse
import subprocess
import sys

from harness import ROOT

SEEDED = {
    "predict, 300 cases of munin with half of the cells blank": "predict.py munin --kinds scattered --cases 300",
    "predict, 10,000 such cases of seven networks": "predict.py --kinds scattered --cutoff 0.7 --rounds 1",
    "two rounds of EM on diabetes": "fit.py --parts large-em",
    "fit, 20,000 cases": "fit.py --parts counts --cases 20000 --rounds 7",
    "a query with the model loaded": "engine.py --jobs query --peers pyagrum --rounds 1 --cutoff 4",
    "long chains": "chains.py",
    "mpe under noisy nodes": "mpe.py --noisy",
}
FIXED = {"mpe on the UAI networks": "mpe.py"}


def run_script(title, command):
    print(f"\n## {title}\n", flush=True)
    script, *arguments = command.split()
    subprocess.run([sys.executable, ROOT / "benchmarks" / script, *arguments], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="+")
    for seed in parser.parse_args().seeds:
        for title, command in SEEDED.items():
            run_script(f"{title}, seed {seed}", f"{command} --seed {seed}")
    for title, command in FIXED.items():
        run_script(title, command)


if __name__ == "__main__":
    main()
