"""Passes each rank's number round a ring, and adds them up."""

from mpi4py import MPI

world = MPI.COMM_WORLD
token, total = world.rank, 0
for _ in range(world.size):
    token = world.sendrecv(token, dest=(world.rank + 1) % world.size,
                           source=(world.rank - 1) % world.size)
    total += token

if world.rank == 0:
    library = MPI.Get_library_version().rstrip("\0")
    print(f"The tokens add up to {total}, with {world.size} ranks on {library}")
