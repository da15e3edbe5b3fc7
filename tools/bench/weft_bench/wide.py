"""The wide suite: every family of calls, at sizes that a seed draws."""

import random
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from .rows import KIB, MIB, OFI, TCP, Job, Row

TRANSPORTS = {"shm": Job(), "tcp": TCP, "ofi": OFI}
# The bounds of each class of size, in bytes.
SIZES = {"word": (8, 8), "small": (8, 2 * KIB), "medium": (4 * KIB, 96 * KIB),
         "large": (128 * KIB, 2 * MIB)}
WORD, SHORT, ENDS = ("word",), ("small", "medium"), ("small", "large")
EVERY = ("small", "medium", "large")


class Shapes(NamedTuple):
    """Kernels of one family, each at these classes of size and with each of these counts."""
    family: str
    kernels: str
    sizes: tuple[str, ...]
    # The kernels' own parameter, by what it adds to a row's name.
    counts: dict[str, int] = {"": 1}
    # Whether a transport carries it. The others are measured over shared memory alone.
    travels: bool = True


FORMS = {"": 1, "-nonblocking": 2, "-persistent": 3}
KINDS = {"-allocated": 1, "-created": 2, "-dynamic": 3}
TWO_KINDS = {"-allocated": 1, "-created": 2}
MANY = {"-16": 16, "-1000": 1000}

SHAPES = (
    Shapes("messages", "send ssend sendrecv", EVERY),
    Shapes("messages", "bsend rsend wildcard replace", ENDS),
    Shapes("messages", "isend persistent", SHORT, {"": 6}),
    Shapes("messages", "issend ibsend partitioned", ("small",), {"": 6}),
    Shapes("messages", "isend partitioned", ("large",), {"": 2}),
    Shapes("messages", "self", EVERY, travels=False),
    Shapes("probes", "probe iprobe mprobe", SHORT),
    Shapes("probes", "idle", WORD),
    Shapes("overlap", "isend irecv", ("large",), {"-200us": 200, "-5ms": 5000}),
    Shapes("completion", "waitall waitany waitsome testall testany testsome", WORD, MANY),
    Shapes("completion", "idle-testall idle-testany idle-testsome", WORD, {"-1000": 1000}),
    Shapes("completion", "idle-test cancel", WORD),
    Shapes("types", "contiguous vector hvector subarray darray resized", ("medium",), {"": 4},
           travels=False),
    Shapes("types", "indexed hindexed block struct", SHORT, {"": 4}, travels=False),
    Shapes("layouts", "vector indexed", EVERY, {"": 1}),
    Shapes("layouts", "struct subarray", ENDS, {"": 12}),
    Shapes("layouts", "pack-vector pack-indexed", SHORT, {"": 3}, travels=False),
    Shapes("collectives", "barrier", WORD, FORMS),
    Shapes("collectives", "bcast allgather alltoall allreduce", EVERY, FORMS),
    Shapes("collectives", "gather scatterv allgatherv alltoallw reduce reduce-scatter scan "
           "neighbour-alltoall", ENDS, FORMS),
    Shapes("collectives", "gatherv scatter alltoallv reduce-block exscan neighbour-allgather",
           ("medium",), FORMS),
    Shapes("collectives", "reduce-local", SHORT, travels=False),
    Shapes("constructors", "dup idup split split-type create create-group cart graph intercomm",
           WORD),
    Shapes("windows", "make", ("medium",), KINDS),
    Shapes("windows", "fence pscw lock flush", ENDS, KINDS),
    Shapes("windows", "make fence pscw lock flush", ("small",), {"-shared": 4}, travels=False),
    Shapes("windows", "get accumulate strided-get strided-accumulate", ENDS, TWO_KINDS),
    Shapes("windows", "fetch swap busy-target messages", WORD, TWO_KINDS),
    Shapes("files", "open", WORD, travels=False),
    Shapes("files", "write write-all read read-all", ENDS, {"": 1, "-runs": 5}, travels=False),
    Shapes("files", "iwrite write-ordered", ENDS, travels=False),
    Shapes("threads", "sendrecv", ENDS, {"-1": 1, "-2": 2}),
)


def draw_size(seed: int, name: str, size_class: str) -> int:
    """Whole doubles, evenly in the logarithm. A shape has one size on every transport."""
    least, most = SIZES[size_class]
    return int(least * (most / least) ** random.Random(f"{seed} {name}").random()) // 8 * 8


def wide_rows(seed: int) -> Iterator[Row]:
    for (transport, job), shapes in product(TRANSPORTS.items(), SHAPES):
        if transport != "shm" and not shapes.travels:
            continue
        for kernel, (suffix, count), size_class in product(shapes.kernels.split(),
                                                           shapes.counts.items(), shapes.sizes):
            shape = f"{shapes.family}-{kernel}{suffix}" + (
                "" if shapes.sizes == WORD else f"-{size_class}")
            size = draw_size(seed, shape, size_class)
            yield Row(f"wide-{transport}-{shape}", f"{transport} {shape}, {size} B",
                      f"{shapes.family}-{kernel}", size, count,
                      job=replace(job, threaded=shapes.family == "threads"))
