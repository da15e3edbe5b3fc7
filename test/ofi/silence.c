// silence WAIT OTHER COMMAND: rank 0 waits for rank 1, which runs a shell command and then stays
// silent. Rank 0 prints how its wait ended, and after how many seconds.
//
//   WAIT   recv, any (source), test (in a loop), ssend, begun (a long message, of which only the
//          start comes; it is received once the command has made the file `ready`), rget (from
//          rank 1's window, also after `ready`)
//   OTHER  away: rank 1 stays outside MPI;  polls: it polls;  late: it answers after the command

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IS(word, wanted) (strcmp(word, wanted) == 0)

static char buffer[1 << 20];
static MPI_Win window;

static int wait_in(const char* way) {
  if (IS(way, "ssend")) return MPI_Ssend(buffer, 1, MPI_CHAR, 1, 0, WORLD);
  while ((IS(way, "begun") || IS(way, "rget")) && access("ready", F_OK) != 0) usleep(1000);
  MPI_Request request;
  if (IS(way, "rget")) {
    MPI_Rget(buffer, sizeof buffer, MPI_CHAR, 1, 0, sizeof buffer, MPI_CHAR, window, &request);
    return MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Irecv(buffer, sizeof buffer, MPI_CHAR, IS(way, "any") ? MPI_ANY_SOURCE : 1, 0, WORLD,
            &request);
  if (!IS(way, "test")) return MPI_Wait(&request, MPI_STATUS_IGNORE);
  int result = MPI_SUCCESS;
  for (int done = 0; !done && result == MPI_SUCCESS; usleep(1000)) {
    result = MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  }
  return result;
}

static void fall_silent(const char* way, const char* other, const char* command) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (IS(way, "begun")) MPI_Isend(buffer, sizeof buffer, MPI_CHAR, 0, 0, WORLD, &request);
  usleep(200000);
  if (system(command) != 0) exit(99);
  while (IS(other, "away")) pause();
  for (int found = 0; IS(other, "polls");) MPI_Iprobe(0, 7, WORLD, &found, MPI_STATUS_IGNORE);
  if (IS(way, "ssend")) {
    MPI_Recv(buffer, 1, MPI_CHAR, 0, 0, WORLD, MPI_STATUS_IGNORE);
  } else if (!IS(way, "begun")) {
    MPI_Send(buffer, 1, MPI_CHAR, 0, 0, WORLD);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  if (IS(argv[1], "rget")) {
    MPI_Win_create(buffer, sizeof buffer, 1, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
  }
  MPI_Barrier(WORLD);
  if (rank == 1) fall_silent(argv[1], argv[2], argv[3]);
  if (rank == 0) {
    const double start = MPI_Wtime();
    const int result = wait_in(argv[1]);
    char cause[MPI_MAX_ERROR_STRING] = "success";
    int length = 0;
    if (result != MPI_SUCCESS) MPI_Error_string(result, cause, &length);
    printf("after %.1f s: %s\n", MPI_Wtime() - start, cause);
    fflush(stdout);
    if (result != MPI_SUCCESS) MPI_Abort(WORLD, 3);
  }
  MPI_Finalize();
  return 0;
}
