#!/usr/bin/env python3
"""Times agreement and recovery on Weft and on Open MPI 5, in turns, on this host.

One binary, built for Open MPI, runs on both. It prints a table of medians.
"""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

SECONDS_FOR_A_RUN = 30
MEASURES = {"agreement": "An agreement", "recovery": "From a kill to a working communicator"}


def measure(command: list[str]) -> dict[str, float]:
    """Empty if the job gave no figures in time."""
    done = subprocess.run(["timeout", "--kill-after=5", str(SECONDS_FOR_A_RUN), *command],
                          stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return {name: float(value)
            for name, value in re.findall(rf"({'|'.join(MEASURES)}) ([\d.]+)", done.stdout)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weft", type=Path, help="Weft's prefix or build folder")
    parser.add_argument("openmpi", type=Path, help="Open MPI 5's prefix")
    parser.add_argument("--ranks", type=int, nargs="+", default=[8, 32])
    parser.add_argument("--runs", type=int, default=7)
    arguments = parser.parse_args()
    openmpi = arguments.openmpi.resolve()
    launchers = {
        "Weft": [str(arguments.weft / "bin/weftrun")],
        "Open MPI": [str(openmpi / "bin/mpirun"), "--allow-run-as-root", "--oversubscribe",
                     "--mca", "pml", "ob1", "--mca", "btl", "self,sm"]}

    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/recovery"
        subprocess.run([openmpi / "bin/mpicc", "-O2", Path(__file__).with_name("recovery.c"),
                        "-o", program], env=os.environ | {"OMPI_CC": "cc"}, check=True)
        print("| Microseconds | Ranks | Weft | Open MPI | Ratio | Runs that gave figures |")
        print("|---|---|---|---|---|---|")
        for ranks in arguments.ranks:
            runs = [[measure([*launcher, "--with-ft", "ulfm", "-n", str(ranks), program])
                     for launcher in launchers.values()] for _ in range(arguments.runs)]
            ended = [[figures for figures in column if figures] for column in zip(*runs)]
            for library, column in zip(launchers, ended):
                if not column:
                    raise SystemExit(f"no run of {ranks} ranks on {library} gave figures")
            for name, title in MEASURES.items():
                own, other = (statistics.median(each[name] for each in column) for column in ended)
                print(f"| {title} | {ranks} | {own:.0f} | {other:.0f} | {other / own:.1f} | "
                      f"{len(ended[0])} and {len(ended[1])} of {arguments.runs} |", flush=True)


if __name__ == "__main__":
    main()
