"""Reads what weftrun --trace writes."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

VERSION = 1
# Far above any job, and low enough that a damaged number fails at once.
MOST_RANKS = 1 << 20
MOST_SECONDS = 1e9


class TraceError(Exception):
    """Says what is wrong with a file."""


@dataclass
class Rank:
    """All times are in seconds."""
    start: float
    end: float
    computing: float
    waiting: float
    transfer: float
    sent: dict[int, float]  # bytes, by the rank that got them
    calls: list[tuple[float, float, float]] = field(default_factory=list)  # start, length, waiting
    gaps: list[tuple[float, float]] = field(default_factory=list)  # in which nothing was recorded


@dataclass
class Job:
    size: int
    ranks: dict[int, Rank]  # those that left figures
    message_sizes: list[float]  # how many had 0 bytes, 1, 2 or 3, 4 to 7, and so on
    sentences: list[str]

    @property
    def seconds(self) -> float:
        return max(rank.end for rank in self.ranks.values())


def number(value: Any, limit: float = math.inf) -> float:
    if not isinstance(value, (int, float)) or not 0 <= value < limit:
        raise ValueError(f"{value!r:.40} is out of range")
    return float(value)


def seconds(microseconds: Any) -> float:
    return number(microseconds, MOST_SECONDS * 1e6) / 1e6


def read_totals(totals: Any) -> Job:
    size = int(number(totals["job_size"], MOST_RANKS))
    ranks = {int(number(each["rank"], size)): Rank(
        seconds(each["start_us"]), seconds(each["end_us"]),
        number(each["computing"], MOST_SECONDS), number(each["waiting"], MOST_SECONDS),
        number(each["transfer"], MOST_SECONDS),
        {int(number(to, size)): number(sent) for to, _, sent in each["sent"]})
        for each in totals["ranks"]}
    if not ranks:
        raise ValueError("it has no rank")
    return Job(size, ranks, [number(count) for count in totals["message_sizes"][:64]],
               [str(sentence) for sentence in totals["summary"] + totals["omissions"]])


def add_events(job: Job, events: Any) -> None:
    gap_starts = {}
    for event in events:
        if event.get("cat") == "call":
            job.ranks[event["pid"]].calls.append((seconds(event["ts"]), seconds(event["dur"]),
                                                  seconds(event["args"].get("waiting_us", 0))))
        elif event.get("cat") == "gap" and event["ph"] == "b":
            gap_starts[event["id"]] = seconds(event["ts"])
        elif event.get("cat") == "gap":
            job.ranks[event["pid"]].gaps.append((gap_starts[event["id"]], seconds(event["ts"])))


def load(path: Path) -> Any:
    try:
        text = path.read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise TraceError(error.strerror) from error
    except UnicodeDecodeError as error:
        raise TraceError("this is not a trace: it is not text in UTF-8") from error
    if not text:
        raise TraceError("the file is empty; the job ended before a trace was written")
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        if not text.startswith('{"traceEvents"'):
            raise TraceError("this is not a trace: it is not JSON") from error
        raise TraceError(f"the trace is cut short or damaged: {error}") from error


def read_trace(path: Path) -> Job:
    whole = load(path)
    totals = whole.get("otherData") if isinstance(whole, dict) else None
    if not isinstance(totals, dict) or "weft_trace" not in totals:
        raise TraceError("this JSON was not written by weftrun --trace")
    if totals["weft_trace"] != VERSION:
        raise TraceError(f"the trace has format {totals['weft_trace']!r}, and this weft-report "
                         f"reads {VERSION}")
    try:
        job = read_totals(totals)
        add_events(job, whole["traceEvents"])
    except KeyError as error:
        raise TraceError(f"the trace is damaged: it lacks {error}") from error
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise TraceError(f"the trace is damaged: {error}") from error
    return job
