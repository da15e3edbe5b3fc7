from mpi4py import MPI

for _ in range(3):
    MPI.COMM_WORLD.Barrier()  # first
    MPI.COMM_WORLD.Barrier()  # second
