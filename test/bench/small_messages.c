// small_messages ROUNDS: two ranks take turns to send 8 bytes, in such a way that no receive has to
// wait. What the calls cost is then the same in every run.

#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

enum { burst = 100 };

// The names are what callgrind is told to count.
void counted_sends(double* value) {
  for (int i = 0; i < burst; ++i) MPI_Send(value, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
}

void counted_receives(double* value) {
  for (int i = 0; i < burst; ++i)
    MPI_Recv(value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  int rank;
  double value = 0;
  _Atomic int* turn;
  MPI_Aint size;
  MPI_Win win;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_allocate_shared(sizeof *turn, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&turn, &win);
  *turn = 0;
  MPI_Win_shared_query(win, 0, &size, &argc, (void*)&turn);
  MPI_Barrier(MPI_COMM_WORLD);
  // The loader binds a function at its first call, which is not to be counted.
  if (rank == 0) MPI_Send(&value, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
  if (rank == 1) MPI_Recv(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
  ++*turn;
  for (int round = 1; round <= atoi(argv[1]); ++round) {
    while (*turn != 2 * round + rank) usleep(100);
    rank == 0 ? counted_sends(&value) : counted_receives(&value);
    ++*turn;
  }
  while (*turn != 2 * atoi(argv[1]) + 2) usleep(100);
  MPI_Win_free(&win);
  return MPI_Finalize();
}
