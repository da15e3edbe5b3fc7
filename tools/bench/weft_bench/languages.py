"""Times a sample of the wide suite through Fortran, C++ and mpi4py, beside Debian's libraries."""

import argparse
import subprocess
import sys
import tempfile
from collections import defaultdict
from itertools import product
from pathlib import Path
from statistics import geometric_mean, median

from .libraries import Contender, Installation, installed_peers
from .measure import JOB_TIMEOUT, run_to_end
from .rows import Job
from .wide import EVERY, draw_size

SAMPLES = Path(__file__).parents[1] / "languages"
SHAPES = [*product(("sendrecv", "halo", "allreduce", "bcast", "alltoall", "vector"), EVERY),
          ("dup", "word")]


def commands(peer: Installation, work: Path) -> dict[str, list[str]]:
    """By language, the program as built for this peer."""
    found = {}
    for language, wrapper, source in [("Fortran", "mpifort", "sample.f90"),
                                      ("C++", "mpicxx", "sample.cpp")]:
        found[language] = [program := str(work / f"{source}.{peer.name}")]
        subprocess.run([f"{wrapper}.{peer.name}", "-O2", "-o", program, str(SAMPLES / source)],
                       check=True)
    if peer.family == "openmpi":
        found["mpi4py"] = [sys.executable, str(SAMPLES / "sample.py")]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="Weft's build folder, or its prefix")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.005, help="length of one sample")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    programs = arguments.build.absolute() / "bin"
    weft = Installation("weft", programs / "weftcc", programs / "weftrun", "weft")
    rows = [word for shape, size in SHAPES
            for word in (shape, str(draw_size(arguments.seed, shape, size) // 8))]
    # By language and row, and then by whether Weft ran it and whose binary it was.
    costs: dict[str, dict[str, dict[tuple[bool, str], list[float]]]] = defaultdict(
        lambda: defaultdict(lambda: defaultdict(list)))
    with tempfile.TemporaryDirectory() as work:
        built = [(peer, language, command) for peer in installed_peers()
                 for language, command in commands(peer, Path(work)).items()]
        for _, (peer, language, command), is_weft in product(range(arguments.rounds), built,
                                                             (False, True)):
            launch, environment = Contender("", weft if is_weft else peer,
                                            Path(command[0])).launch(Job())
            output, _ = run_to_end([*launch, *command[1:], str(arguments.seconds), *rows],
                                   environment, set(), JOB_TIMEOUT)
            if ("Weft" in output) != is_weft:
                sys.exit(f"{command[-1]} ran on the wrong library:\n{output}")
            for line in output.splitlines():
                if line.startswith("sample "):
                    _, shape, doubles, cost = line.split()
                    costs[language][f"{shape} of {8 * int(doubles)} B"][is_weft, peer.name].append(
                        float(cost))
    for language, by_row in costs.items():
        ratios = {row: min(median(own) for (is_weft, _), own in found.items() if not is_weft)
                  / geometric_mean(median(own) for (is_weft, _), own in found.items() if is_weft)
                  for row, found in by_row.items()}
        mean = geometric_mean(ratios.values())
        print(f"{language}: geometric mean {mean:.2f} times the best peer",
              *(f"  {ratio:.2f} {row}" for row, ratio in ratios.items()), sep="\n")


if __name__ == "__main__":
    main()
