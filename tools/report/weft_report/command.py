"""Draws where the time of a job went: each rank's computing, waiting and transfer, the timeline,
the traffic between ranks and the sizes of messages."""

import argparse
import sys
from pathlib import Path

from .trace import TraceError, read_trace

FORMATS = (".png", ".svg")


def main(_prefix: Path, _share: Path) -> int:
    parser = argparse.ArgumentParser(prog="weft-report", description=__doc__)
    parser.add_argument("trace", metavar="FILE", type=Path, help="what weftrun --trace has written")
    parser.add_argument("-o", "--output", metavar="PICTURE", type=Path,
                        help="a .png or .svg file; by default FILE with .png for its suffix")
    parser.add_argument("--from", dest="start", metavar="SECONDS", type=float, default=0.0,
                        help="where the timeline starts")
    parser.add_argument("--to", dest="end", metavar="SECONDS", type=float,
                        help="where the timeline ends")
    arguments = parser.parse_args()
    output = arguments.output or arguments.trace.parent / f"{arguments.trace.stem}.png"
    if output.suffix.lower() not in FORMATS:
        parser.error(f"the picture {output} must end in {' or '.join(FORMATS)}")
    if output.resolve() == arguments.trace.resolve():
        parser.error(f"the picture would replace the trace {output}")

    try:
        job = read_trace(arguments.trace)
    except TraceError as error:
        sys.exit(f"weft-report: {arguments.trace}: {error}")
    end = job.seconds if arguments.end is None else min(arguments.end, job.seconds)
    if not 0 <= arguments.start < end:
        parser.error(f"--from and --to must give a part of the job's {job.seconds:.6f} s")
    try:
        # Only now, so that --help and the errors above need no plotting package.
        from .picture import draw
    except ImportError as error:
        sys.exit(f"weft-report: drawing needs matplotlib (Debian's python3-matplotlib): {error}")
    try:
        draw(job, arguments.trace.name, (arguments.start, end), output)
    except OSError as error:
        sys.exit(f"weft-report: cannot write {output}: {error.strerror}")
    return 0
