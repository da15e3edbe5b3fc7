"""Builds, lints and tests Weft. The last line is `N passed, N failed`."""

import argparse
import sys
import time
from pathlib import Path

from .stages import Stages
from .tree import TOP


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tools/check", description=__doc__, formatter_class=argparse.RawTextHelpFormatter,
        epilog="stages:\n" + "\n".join(f"  {name:10}{getattr(Stages, name).__doc__}"
                                       for name in Stages.ALL))
    parser.add_argument("stages", nargs="*", metavar="STAGE", help="run only these")
    parser.add_argument("--quick", action="store_true",
                        help=f"run {', '.join(Stages.QUICK)}, without the tests marked slow")
    parser.add_argument("--under", type=Path, action="append", default=[], metavar="PATH",
                        help="limit tidy and programs to this part of the tree")
    parser.add_argument("--build", type=Path, default="build-check", metavar="FOLDER",
                        help="the build folder, from the top of the tree (%(default)s)")
    arguments = parser.parse_args()
    for name in arguments.stages:
        if name not in Stages.ALL:
            parser.error(f"{name} is not a stage; they are {', '.join(Stages.ALL)}")
    for path in arguments.under:
        if not (TOP / path).exists():
            parser.error(f"{path} is not in the tree")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    stages = Stages(TOP / arguments.build, arguments.quick, arguments.under)
    tally = stages.tally
    summary = []
    for name in arguments.stages or (Stages.QUICK if arguments.quick else Stages.USUAL):
        print(f"== {name}: {getattr(Stages, name).__doc__}", flush=True)
        start, failures = time.monotonic(), len(tally.failures)
        getattr(stages, name)()
        outcome = "ok" if len(tally.failures) == failures else "FAILED"
        summary.append(f"{name:10}{time.monotonic() - start:6.0f} s  {outcome}")
    print("", *summary, *(f"left out: {name}" for name in tally.left_out),
          *(f"FAILED: {name}" for name in tally.failures), sep="\n")
    print(f"{tally.passed} passed, {len(tally.failures)} failed")
    return 1 if tally.failures else 0


if __name__ == "__main__":
    sys.exit(main())
