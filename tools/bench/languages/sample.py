"""The sample through mpi4py. Arguments: SECONDS, then SHAPE DOUBLES for each row."""

import sys
from array import array

from mpi4py import MPI

WORLD = MPI.COMM_WORLD
OTHER = 1 - WORLD.rank


def time_steps(shape: str, length: int, steps: int) -> float:
    sent = memoryview(array("d", [WORLD.rank + 1]) * 2 * length)
    got = memoryview(array("d", [0]) * 2 * length)
    first, second = slice(length), slice(length, None)
    WORLD.Barrier()
    start = MPI.Wtime()
    for step in range(steps):
        if shape == "sendrecv":
            WORLD.Sendrecv(sent[first], OTHER, 0, got[first], OTHER, 0)
        elif shape == "halo":
            MPI.Request.Waitall([WORLD.Irecv(got[part], OTHER) for part in (first, second)]
                                + [WORLD.Isend(sent[part], OTHER) for part in (first, second)])
        elif shape == "allreduce":
            WORLD.Allreduce(sent[first], got[first], MPI.MAX)
        elif shape == "bcast":
            WORLD.Bcast((sent if step % 2 == WORLD.rank else got)[first], step % 2)
        elif shape == "alltoall":
            WORLD.Alltoall(sent, got)
        elif shape == "vector":
            layout = MPI.DOUBLE.Create_vector(length, 1, 2).Commit()
            WORLD.Sendrecv([sent, 1, layout], OTHER, 0, got[first], OTHER, 0)
            layout.Free()
        elif shape == "dup":
            copy = WORLD.Dup()
            copy.Allreduce(sent[first], got[first], MPI.MAX)
            copy.Free()
    seconds: float = WORLD.allreduce(MPI.Wtime() - start, MPI.MAX)
    if WORLD.rank == 0 and 2 not in (got[0], got[length]):
        sys.exit(f"{shape}: wrong data")
    return seconds / steps


for shape, length in zip(sys.argv[2::2], map(int, sys.argv[3::2])):
    time_steps(shape, length, 20)
    steps = 2 + int(float(sys.argv[1]) / time_steps(shape, length, 20))
    cost = time_steps(shape, length, steps)
    if WORLD.rank == 0:
        print("sample", shape, length, cost)
if WORLD.rank == 0:
    print("library", MPI.Get_library_version().strip("\0"))
