"""Reads what --stats prints and what --trace writes."""

import json
import re
from collections import namedtuple
from pathlib import Path

SLOW = Path(__file__).parent / "slow.c"
Site = namedtuple("Site", "call calls waiting transfer late")


def line_of(label, file=SLOW):
    lines = file.read_text().splitlines()
    return next(f"{file.name}:{number}" for number, line in enumerate(lines, 1)
                if re.search(rf"(//|!|#) {label}$", line))


def read_sites(report):
    """The table of call sites, by source line."""
    rows = re.findall(r":   (MPI_\w+) +(\d+) +([\d.]+) +([\d.]+)  (-|rank.*?%\))  +(\S+)", report)
    return {place: Site(call, int(calls), float(waiting), float(transfer),
                        [int(rank) for rank in re.findall(r"rank (\d+)", late)])
            for call, calls, waiting, transfer, late, place in rows}


def read_trace(file):
    return json.loads(file.read_bytes().decode("utf-8"))


def events_of(trace, category):
    return [event for event in trace["traceEvents"] if event.get("cat") == category]


def arrows_of(trace):
    """Each message's two ends, which must lie inside calls, since a viewer binds them to those."""
    calls = events_of(trace, "call")
    ends = {}
    for end in events_of(trace, "message"):
        assert any((call["pid"], call["tid"]) == (end["pid"], end["tid"]) and
                   call["ts"] <= end["ts"] <= call["ts"] + call["dur"] for call in calls), end
        ends.setdefault(end["id"], {})[end["ph"]] = end
    return [(pair["s"], pair["f"]) for pair in ends.values()]
