"""What can be measured."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum
from fnmatch import fnmatchcase
from itertools import product
from math import inf
from typing import NamedTuple

KIB, MIB = 1 << 10, 1 << 20


class Refusal(Exception):
    """Stops the run; the message is for the user."""


class Unit(Enum):
    MICROSECONDS = "us"
    MILLISECONDS = "ms"
    MILLION_A_SECOND = "M/s"
    GIGABYTES_A_SECOND = "GB/s"
    MEBIBYTES = "MiB"
    PERCENT = "% CPU"


class Placement(NamedTuple):
    """Bounds on the one-way time of a cache line between two cores, in nanoseconds."""
    low: float = 0
    high: float = inf


ANYWHERE = Placement()


@dataclass(frozen=True)
class Job:
    """Rows with equal jobs are measured in one run of the program."""
    ranks: int = 2
    tcp: bool = False
    # The libfabric provider that matches its messages, if one does.
    provider: str = ""
    threaded: bool = False
    # Whether the kernel may copy between the ranks, which containers often forbid.
    direct_copy: bool = True
    # Names the row, if it needs a fresh process.
    only_for: str = ""
    # What its samples wait for.
    placement: Placement = ANYWHERE


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    # One of the program's; none times the job itself.
    kernel: str
    size: int = 8
    count: int = 1
    unit: Unit = Unit.MICROSECONDS
    job: Job = Job()
    # Kernels that do the same work with no MPI. The best of them is the row's limit.
    limits: tuple[str, ...] = ()

    def case(self, kernel: str) -> str:
        return f"{kernel}:{self.size}:{self.count}"

    def shown(self, cost: float) -> float:
        """Turns a cost (seconds, bytes or a share; less is better) into the row's unit."""
        if self.unit is Unit.MILLION_A_SECOND:
            return 1e-6 / cost
        if self.unit is Unit.GIGABYTES_A_SECOND:
            return self.size * 1e-9 / cost
        return cost * {Unit.MICROSECONDS: 1e6, Unit.MILLISECONDS: 1e3, Unit.MEBIBYTES: 1 / MIB,
                       Unit.PERCENT: 100}[self.unit]


RATE, BANDWIDTH = Unit.MILLION_A_SECOND, Unit.GIGABYTES_A_SECOND
TCP, CROWDED = Job(tcp=True), Job(ranks=8)
OFI = Job(provider="tcp;ofi_rxm")
PIPELINES = ("limit-plain", "limit-cached", "limit-streaming-in", "limit-streaming-out")

HEADLINE = (
    Row("latency-8", "Latency, 8 B", "pingpong", limits=("limit-latency",)),
    Row("rate", "Rate, 8 B, window of 64", "stream", 8, 64, RATE, limits=("limit-rate",)),
    Row("bandwidth-1m", "Bandwidth, 1 MiB, 8 buffers", "stream", MIB, 8, BANDWIDTH,
        limits=PIPELINES),
    Row("match-posted", "10,000 posted receives, each", "posted", 8, 10000),
    Row("match-unexpected", "10,000 unexpected messages, each", "unexpected", 8, 10000),
    Row("start-2", "Start and end 2 ranks", "", unit=Unit.MILLISECONDS, job=Job(only_for="start")),
)
ROWS = HEADLINE + (
    Row("latency-4k", "Latency, 4 KiB", "pingpong", 4 * KIB),
    Row("latency-64k", "Latency, 64 KiB", "pingpong", 64 * KIB),
    Row("mprobe", "Improbe and Mrecv, 8 B", "probed"),
    Row("bandwidth-16m", "Bandwidth, 16 MiB, 2 buffers", "stream", 16 * MIB, 2, BANDWIDTH,
        limits=PIPELINES),
    Row("touched", "1 MiB, written and read", "touched", MIB),
    Row("vector-8", "256 KiB vector of 8 B blocks", "vector", 256 * KIB, 1),
    Row("vector-64", "256 KiB vector of 64 B blocks", "vector", 256 * KIB, 8),
    Row("pack", "Pack a 64 x 64 strided face", "pack", 8, 64),
    Row("io-write-64", "Write_all, 8 MiB a rank, 64 B blocks", "write", 8 * MIB, 8, BANDWIDTH),
    Row("io-write-4k", "Write_all, 8 MiB a rank, 4 KiB blocks", "write", 8 * MIB, 512, BANDWIDTH),
    Row("barrier", "Barrier", "barrier"),
    Row("allreduce-8", "Allreduce, 8 B", "allreduce"),
    Row("allreduce-1m", "Allreduce, 1 MiB", "allreduce", MIB),
    Row("bcast-1m", "Bcast, 1 MiB", "bcast", MIB),
    Row("alltoall-1k", "Alltoall, 1 KiB", "alltoall", KIB),
    Row("dup", "Comm_dup and free", "dup"),
    Row("rma-put-8", "Put and flush, 8 B, allocated", "put"),
    Row("rma-fetch", "Fetch_and_op and flush, allocated", "fetch"),
    Row("rma-get-1m", "Get and flush, 1 MiB, created", "get", MIB, unit=BANDWIDTH),
    Row("tcp-latency-8", "TCP latency, 8 B", "pingpong", job=TCP),
    Row("tcp-latency-64k", "TCP latency, 64 KiB", "pingpong", 64 * KIB, job=TCP),
    Row("tcp-rate", "TCP rate, 8 B, window of 64", "stream", 8, 64, RATE, TCP),
    Row("tcp-bandwidth", "TCP bandwidth, 1 MiB", "stream", MIB, 8, BANDWIDTH, TCP),
    Row("ofi-latency-8", "libfabric latency, 8 B", "pingpong", job=OFI),
    Row("ofi-rate", "libfabric rate, 8 B, window of 64", "stream", 8, 64, RATE, OFI),
    Row("ofi-bandwidth", "libfabric bandwidth, 1 MiB", "stream", MIB, 8, BANDWIDTH, OFI),
    Row("crowded-barrier", "8 ranks, 2 cores: barrier", "barrier", job=CROWDED),
    Row("crowded-allreduce", "8 ranks, 2 cores: allreduce", "allreduce", job=CROWDED),
    Row("crowded-alltoall", "8 ranks, 2 cores: alltoall 1 KiB", "alltoall", KIB, job=CROWDED),
    Row("start-32", "Start and end 32 ranks, 2 cores", "", unit=Unit.MILLISECONDS,
        job=Job(ranks=32, only_for="start")),
    Row("memory", "Resident memory of an idle rank", "memory", unit=Unit.MEBIBYTES,
        job=Job(only_for="memory")),
    Row("blocked", "Blocked in a receive", "blocked", unit=Unit.PERCENT,
        job=Job(only_for="blocked")),
)

MANY_RANKS = tuple(
    Row(f"many-{name}-{ranks}", f"{ranks} ranks, 2 cores: {title}", kernel, size, job=Job(ranks))
    for name, title, kernel, size in [
        ("barrier", "barrier", "barrier", 8), ("allreduce-8", "allreduce 8 B", "allreduce", 8),
        ("allreduce-1m", "allreduce 1 MiB", "allreduce", MIB),
        ("alltoall-1k", "alltoall 1 KiB", "alltoall", KIB),
        ("bcast-1m", "bcast 1 MiB", "bcast", MIB)]
    for ranks in (16, 32, 64))

# The odd sizes are also unaligned.
SWEEP_SIZES = (0, 1, 8, 61, 512, 2049, 8 * KIB, 32 * KIB - 1, 64 * KIB + 1, 256 * KIB, MIB + 1,
               8 * MIB, 64 * MIB)


def plain_sweep() -> Iterator[Row]:
    def row(name: str, kernel: str, size: int, job: Job, count: int = 1,
            unit: Unit = Unit.MICROSECONDS) -> Row:
        return Row(f"sweep-{name}-{job.ranks}x{size}", f"{name}, {job.ranks} ranks, {size} B",
                   kernel, size, count, unit, job)

    for size in SWEEP_SIZES:
        yield row("latency", "bytes-latency", size, Job())
        yield row("wildcard", "bytes-wildcard", size, Job())
        if size > 0:
            yield row("bandwidth", "bytes-bandwidth", size, Job(),
                      max(1, min(64, 8 * MIB // size)), BANDWIDTH)
    for job, size in product(map(Job, (2, 3, 4, 8)), SWEEP_SIZES):
        yield row("exchange", "bytes-exchange", size, job)
        yield row("wildring", "bytes-wildring", size, job)
        yield row("bcast", "bytes-bcast", size, job)
        if size * job.ranks <= SWEEP_SIZES[-1]:
            yield row("allgather", "bytes-allgather", size, job)
            yield row("alltoall", "bytes-alltoall", size, job)
        if size != 1:
            yield row("reduce", "reduce", size // 8 * 8, job)
            yield row("allreduce", "allreduce", size // 8 * 8, job)


def variant(row: Row, name: str, title: str, job: Job) -> Row:
    return replace(row, name=row.name.replace("sweep-", f"sweep-{name}-"),
                   title=f"{row.title}, {title}", job=job)


def sweep() -> Iterator[Row]:
    for row in plain_sweep():
        yield row
        yield variant(row, "threaded", "thread multiple", replace(row.job, threaded=True))
        # No library has the kernel copy a shorter message.
        if row.size > 2 * KIB:
            yield variant(row, "nocopy", "no direct copy", replace(row.job, direct_copy=False))


SWEEP = tuple(sorted(sweep(), key=lambda row: (row.name.rpartition("x")[0], row.size)))
# What the picture shows.
PLOTTED = ("sweep-latency-*", "sweep-bandwidth-*")


def select(patterns: list[str], wide: Iterable[Row] = ()) -> list[Row]:
    if not patterns:
        return list(HEADLINE)
    known = (*ROWS, *MANY_RANKS, *SWEEP, *wide)
    chosen = set()
    for pattern in patterns:
        matches = set(ROWS) if pattern == "all" else {
            row for row in known if fnmatchcase(row.name, pattern)}
        if not matches:
            raise Refusal(f"no row matches '{pattern}'; `weft-bench list` shows them")
        chosen |= matches
    return [row for row in known if row in chosen]
