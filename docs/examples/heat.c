// heat [CELLS [CHECKPOINTS]]: heat flows along a rod, and the result is the same whichever ranks
// die on the way. Every rank keeps the last checkpoint in its memory, so one survivor is enough.

#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS_BETWEEN_CHECKPOINTS = 5 };

// Computes the next checkpoint from `saved`. Returns whether this rank has all of it.
static int advance(MPI_Comm comm, int cells, const double* saved, double* next) {
  int rank, size;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  int counts[size], starts[size];
  for (int each = 0; each < size; ++each) {
    starts[each] = (int)((long)cells * each / size);
    counts[each] = (int)((long)cells * (each + 1) / size) - starts[each];
  }
  const int own = counts[rank];
  const int left = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  const int right = rank < size - 1 ? rank + 1 : MPI_PROC_NULL;

  double* u = calloc(own + 2, sizeof *u);
  memcpy(u + 1, saved + starts[rank], own * sizeof *u);
  int ok = 1;
  for (int step = 0; ok && step < STEPS_BETWEEN_CHECKPOINTS; ++step) {
    ok = MPI_Sendrecv(&u[1], 1, MPI_DOUBLE, left, 0, &u[own + 1], 1, MPI_DOUBLE, right, 0, comm,
                      MPI_STATUS_IGNORE) == MPI_SUCCESS &&
         MPI_Sendrecv(&u[own], 1, MPI_DOUBLE, right, 1, &u[0], 1, MPI_DOUBLE, left, 1, comm,
                      MPI_STATUS_IGNORE) == MPI_SUCCESS;
    double before = u[0], hottest = 0;
    for (int i = 1; i <= own; ++i) {
      const double old = u[i];
      u[i] += 0.25 * (before - 2 * old + u[i + 1]);
      before = old;
      if (u[i] > hottest) hottest = u[i];
    }
    // A thermostat keeps the hottest cell at 100 degrees.
    ok = ok && MPI_Allreduce(MPI_IN_PLACE, &hottest, 1, MPI_DOUBLE, MPI_MAX, comm) == MPI_SUCCESS;
    for (int i = 1; ok && i <= own; ++i) u[i] *= 100 / hottest;
  }
  ok = ok && MPI_Allgatherv(u + 1, own, MPI_DOUBLE, next, counts, starts, MPI_DOUBLE, comm) ==
                 MPI_SUCCESS;
  free(u);
  return ok;
}

// Returns whether every survivor is `ok`, and replaces a communicator that has lost a rank.
static int conclude(MPI_Comm* comm, int ok) {
  // Other ranks may be waiting for this one.
  if (!ok) MPIX_Comm_revoke(*comm);
  if (MPIX_Comm_agree(*comm, &ok) != MPI_SUCCESS || !ok) {
    MPI_Comm survivors;
    MPIX_Comm_shrink(*comm, &survivors);
    if (*comm != MPI_COMM_WORLD) MPI_Comm_free(comm);
    *comm = survivors;
  }
  return ok;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm comm = MPI_COMM_WORLD;
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  const int cells = argc > 1 ? atoi(argv[1]) : 100000;
  const int checkpoints = argc > 2 ? atoi(argv[2]) : 5000;

  double* saved = malloc(cells * sizeof *saved);
  double* next = malloc(cells * sizeof *next);
  for (int i = 0; i < cells; ++i) saved[i] = i % 101;
  for (int done = 0; done < checkpoints;) {
    const int ok = advance(comm, cells, saved, next);
    if (!conclude(&comm, ok)) continue;
    memcpy(saved, next, cells * sizeof *saved);
    ++done;
  }

  double heat = 0;
  for (int i = 0; i < cells; ++i) heat += saved[i] * (1 + i % 7);
  // If the first rank dies, it may not have printed, so the next one does.
  for (int before = -1, size = 0; size != before; MPI_Comm_size(comm, &size)) {
    int rank;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &before);
    if (rank == 0) printf("result %.17g on %d ranks\n", heat, before);
    fflush(stdout);
    conclude(&comm, 1);
  }

  free(saved);
  free(next);
  if (comm != MPI_COMM_WORLD) MPI_Comm_free(&comm);
  MPI_Finalize();
  return 0;
}
