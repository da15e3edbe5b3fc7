// Times an agreement, and then the way from a kill to a shrunken communicator that works. It prints
// both in microseconds. All ranks are on one host, so they share a clock.

#include <mpi.h>
// It needs mpi.h first.
#include <mpi-ext.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { WARM_UP = 50, AGREEMENTS = 500 };

static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static double time_agreement(MPI_Comm comm) {
  double start = 0;
  for (int round = -WARM_UP; round < AGREEMENTS; ++round) {
    if (round == 0) start = microseconds();
    int flag = 1;
    if (MPIX_Comm_agree(comm, &flag) != MPI_SUCCESS || flag != 1) MPI_Abort(comm, 1);
  }
  return (microseconds() - start) / AGREEMENTS;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm comm, survivors;
  int rank, size, count = 1;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  const double agreement = time_agreement(comm);

  // The victim dies at a time that all know, while they wait for it in a reduction.
  double killed_at = microseconds() + 100e3;
  MPI_Bcast(&killed_at, 1, MPI_DOUBLE, size / 2, comm);
  if (rank == size / 2) {
    usleep((useconds_t)(killed_at - microseconds() - 1e3));
    while (microseconds() < killed_at) continue;
    raise(SIGKILL);
  }
  if (MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, comm) == MPI_SUCCESS)
    MPI_Abort(comm, 1);
  MPIX_Comm_revoke(comm);
  MPIX_Comm_shrink(comm, &survivors);
  MPI_Allreduce(&(int){1}, &count, 1, MPI_INT, MPI_SUM, survivors);
  double recovery = microseconds() - killed_at;

  if (count != size - 1) MPI_Abort(survivors, 1);
  MPI_Allreduce(MPI_IN_PLACE, &recovery, 1, MPI_DOUBLE, MPI_MAX, survivors);
  if (rank == 0) printf("agreement %f recovery %f\n", agreement, recovery);
  fflush(stdout);
  MPI_Comm_free(&survivors);
  MPI_Comm_free(&comm);
  MPI_Finalize();
  return 0;
}
