"""The command line, and the course of a run."""

import argparse
import json
import os
import sys
import tempfile
from dataclasses import asdict
from itertools import product
from pathlib import Path

from . import libraries, results
from .measure import Measurement
from .rows import (ANYWHERE, HEADLINE, MANY_RANKS, PLOTTED, ROWS, SWEEP, Placement, Refusal, Row,
                   select)
from .wide import wide_rows

MAX_ROUNDS = 1000
MAX_SAMPLE_SECONDS = 10
MAX_SPLIT = 10000


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="weft-bench",
                                     description="Measures Weft beside other MPI libraries.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("list", help="show the rows; a * marks those measured by default")
    comparing = commands.add_parser(
        "compare", help="run one benchmark on Weft and on each other library, and print the ratios")
    add = comparing.add_argument
    add("rows", nargs="*", metavar="ROW", help="a row, a pattern with *, or all")
    add("--peer", action="append", default=[], metavar="NAME=PREFIX",
        help="also measure the MPICH or Open MPI whose mpicc and mpiexec are in PREFIX/bin")
    add("--without", action="append", default=[], metavar="NAME",
        help="leave out an installed peer: mpich or openmpi")
    add("--standard", action="store_true", help="also measure Weft through the standard ABI")
    add("--rounds", type=int, default=6, help="jobs for each library and row (default: 6)")
    add("--recheck", type=int, default=0, metavar="ROUNDS",
        help="most further rounds for a sweep's rows in which Weft may be behind (default: 0)")
    add("--split", type=float, metavar="NS",
        help="measure each row twice, waiting for cores less and more than NS nanoseconds apart")
    add("--seconds", type=float, default=0.02, help="length of one sample (default: 0.02)")
    add("--seed", type=int, default=1, help="draws the sizes of the wide rows (default: 1)")
    add("--json", type=Path, metavar="FILE", help="write the results and every sample")
    add("--plot", type=Path, metavar="FILE",
        help="draw the wide rows' ratios, or else a sweep of latency and bandwidth over sizes, in "
             "a .png, .svg or .pdf")
    arguments = parser.parse_args()
    if arguments.command == "compare":
        if not 1 <= arguments.rounds <= MAX_ROUNDS:
            comparing.error(f"--rounds {arguments.rounds} is not between 1 and {MAX_ROUNDS}")
        if not 0 <= arguments.recheck <= MAX_ROUNDS:
            comparing.error(f"--recheck {arguments.recheck} is not between 0 and {MAX_ROUNDS}")
        if arguments.split is not None and not 0 < arguments.split <= MAX_SPLIT:
            comparing.error(f"--split {arguments.split:g} is not above 0 and at most {MAX_SPLIT}")
        if arguments.plot and arguments.plot.suffix not in (".png", ".svg", ".pdf"):
            comparing.error(f"--plot {arguments.plot} does not end in .png, .svg or .pdf")
        if not 0 < arguments.seconds <= MAX_SAMPLE_SECONDS:
            comparing.error(f"--seconds {arguments.seconds:g} is not above 0 and at most "
                            f"{MAX_SAMPLE_SECONDS}")
    return arguments


def chosen_peers(arguments: argparse.Namespace) -> list[libraries.Installation]:
    installed = libraries.installed_peers()
    for name in set(arguments.without) - {peer.name for peer in installed}:
        raise Refusal(f"--without {name}: no such peer is installed")
    return ([peer for peer in installed if peer.name not in arguments.without]
            + [libraries.named_peer(argument) for argument in arguments.peer])


def machine() -> dict[str, str | int]:
    models = [line.partition(":")[2].strip() for line in Path("/proc/cpuinfo").open()
              if line.startswith("model name")]
    return {"processor": models[0] if models else os.uname().machine,
            "cpus": len(os.sched_getaffinity(0)), "kernel": os.uname().release}


def compare(arguments: argparse.Namespace, prefix: Path, share: Path) -> None:
    rows, installations = select(arguments.rows, wide_rows(arguments.seed)), chosen_peers(arguments)
    is_wide = any(row.name.startswith("wide-") for row in rows)
    if arguments.plot:
        from . import picture
        rows += [row for row in select(list(PLOTTED)) if row not in rows and not is_wide]
    for file in (arguments.json, arguments.plot):
        if file:
            file.open("a").close()  # A path that cannot be written must not cost a run.
    places = ([Placement(high=arguments.split), Placement(low=arguments.split)]
              if arguments.split else [ANYWHERE])
    with tempfile.TemporaryDirectory(prefix="weft-bench-") as work:
        measurement = Measurement(Path(work), arguments.seconds)
        contenders = libraries.contenders(prefix, installations, arguments.standard,
                                          share / "program", Path(work))
        for number in range(arguments.rounds):
            measurement.run_round(f"Round {number + 1} of {arguments.rounds}",
                                  list(product(rows, places)), contenders)
        contenders = [each for each in contenders if each.name in measurement.versions]
        peers = [each.name for each in contenders if not each.is_weft]
        wefts = [each.name for each in contenders if each.is_weft]
        compared = at_first = results.compare(measurement.samples, rows, peers, wefts,
                                              measurement.absent)
        rechecked: set[Row] = set()
        for number in range(arguments.recheck if peers else 0):
            doubtful = [(row, place) for place in places
                        for row in results.doubtful_rows(compared, rows, place)]
            if not doubtful:
                break
            measurement.run_round(f"Recheck {number + 1}, of {len(doubtful)} rows", doubtful,
                                  contenders)
            rechecked.update(row for row, _ in doubtful)
            compared = results.compare(measurement.samples, rows, peers, wefts, measurement.absent)
    if arguments.json:
        arguments.json.write_text(json.dumps(
            {"machine": machine(), "libraries": measurement.versions,
             "results": [asdict(result) for result in compared],
             "samples": [asdict(sample) for sample in measurement.samples]}, indent=1) + "\n")
    print("{processor}, {cpus} CPUs, Linux {kernel}".format(**machine()))
    for name in peers + wefts:
        print(f"{name}: {measurement.versions[name]}")
    print(f"\n{results.table(compared, rows, peers, wefts)}")
    if rechecked:
        print(f"{results.cliffs(at_first)}\nAfter up to {arguments.recheck} more rounds for "
              f"{len(rechecked)} rows:", end="")
    print(results.cliffs(compared) + results.wide_summary(compared), end="")
    if arguments.plot and is_wide:
        picture.draw_families(compared, arguments.plot)
    elif arguments.plot:
        picture.draw(compared, rows, peers + wefts, arguments.plot)


def main(prefix: Path, share: Path) -> int:
    arguments = parse_arguments()
    try:
        if arguments.command == "list":
            for row in ROWS + MANY_RANKS:
                print(f"{'*' if row in HEADLINE else ' '} {row.name:20} {row.title}")
            for family in dict.fromkeys(row.name.rpartition("x")[0] for row in SWEEP):
                print(f"  {family}xBYTES")
            for family in dict.fromkeys("-".join(row.name.split("-")[:3]) for row in wide_rows(1)):
                print(f"  {family}-*")
        else:
            compare(arguments, prefix, share)
    except BrokenPipeError:
        raise
    except (Refusal, OSError, ImportError) as error:
        print(f"weft-bench: {error}", file=sys.stderr)
        return 1
    return 0
