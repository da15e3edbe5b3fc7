// A solver that loses time in two places. Each step has particles to move and cells to update, and
// each of the two is heavier on one rank.
#include <mpi.h>
#include <unistd.h>

enum { steps = 8, halo = 16384 };

// Stands for so many milliseconds of arithmetic.
static void work(int milliseconds) { usleep(1000 * milliseconds); }

static void move_particles(int rank, int size, int step) {
  static double leaving[halo], arriving[halo];
  work(rank == 1 ? 70 : 30);
  MPI_Sendrecv(leaving, halo >> step, MPI_DOUBLE, (rank + 1) % size, 0, arriving, halo, MPI_DOUBLE,
               (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  long moved = halo >> step;
  MPI_Allreduce(MPI_IN_PLACE, &moved, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
}

static void update_cells(int rank, int size) {
  static double edge[halo], ghost[halo];
  work(20);
  MPI_Sendrecv(edge, halo / 8, MPI_DOUBLE, (rank + size - 1) % size, 1, ghost, halo, MPI_DOUBLE,
               (rank + 1) % size, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  work(rank == size - 1 ? 50 : 10);
  double residual = ghost[0];
  MPI_Allreduce(MPI_IN_PLACE, &residual, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int step = 0; step < steps; ++step) {
    move_particles(rank, size, step);
    update_cells(rank, size);
  }
  return MPI_Finalize();
}
