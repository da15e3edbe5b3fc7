/* Two ranks swap an edge and add up a residual. It runs, and it has three mistakes. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
  int rank;
  double edge[4] = {1, 2, 3, 4}, halo[4], residual = 0.5, total;
  MPI_Comm grid;
  MPI_Init(&argc, &argv);
  MPI_Comm_dup(MPI_COMM_WORLD, &grid);
  MPI_Comm_rank(grid, &rank);

  MPI_Send(edge, 4, MPI_DOUBLE, 1 - rank, 0, grid);
  MPI_Recv(halo, 4, MPI_DOUBLE, 1 - rank, 0, grid, MPI_STATUS_IGNORE);
  MPI_Allreduce(&residual, &total, 1, MPI_DOUBLE, rank == 0 ? MPI_SUM : MPI_MAX, grid);

  if (rank == 0) printf("residual %g\n", total);
  MPI_Finalize();
  return 0;
}
