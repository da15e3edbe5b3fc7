// Rank 1 drops out of a job without Hydra's knowledge. Rank 0 prints how each of its calls ends.

#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void show(const char* what, int code) {
  int error_class;
  MPI_Error_class(code, &error_class);
  printf("%s %s\n", what, error_class == MPI_ERR_PROC_ABORTED ? "aborted" : "other");
}

int main(void) {
  static char large[1 << 20];
  int me, value = 0, sum;
  MPI_Request wildcard, collective;
  const int launcher = atoi(getenv("PMI_FD"));
  MPI_Init(NULL, NULL);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  MPI_Barrier(MPI_COMM_WORLD);
  if (me == 1) {
    MPI_Probe(0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int file = 3; file < 1024; ++file) {
      if (file != launcher) close(file);
    }
    fcntl(launcher, F_SETFD, 0);
    execlp("sleep", "sleep", "100", NULL);
  }
  MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &wildcard);
  MPI_Iallreduce(&me, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &collective);
  int code = MPI_SUCCESS;
  while (code == MPI_SUCCESS) code = MPI_Send(large, sizeof large, MPI_BYTE, 1, 1, MPI_COMM_WORLD);
  show("send", code);
  show("wildcard", MPI_Wait(&wildcard, MPI_STATUS_IGNORE));
  show("collective", MPI_Wait(&collective, MPI_STATUS_IGNORE));
  show("barrier", MPI_Barrier(MPI_COMM_WORLD));
  fflush(stdout);
  return MPI_Abort(MPI_COMM_WORLD, 7);
}
