// Linked into a program, it kills random ranks at random moments, through the profiling interface.
// KILL_SEED chooses them, and KILL_SPAN is about how many agreements the program makes. One rank is
// always spared. With KILL_HOLD the killing is left to the test, which then makes that file.

#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { SPARED, WHILE_SOLVING, AT_REVOKE, AT_SHRINK, AT_FINALIZE };

static int fate = SPARED;
static long agreements_left;
static long delay;  // in nanoseconds

// The kernel strikes wherever the rank then is.
static void die_soon(void) {
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
  const struct itimerspec when = {.it_value = {0, 1 + delay}};
  timer_t timer;
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 || timer_settime(timer, 0, &when, NULL))
    abort();
  fate = SPARED;
}

int MPI_Init(int* argc, char*** argv) {
  const int code = PMPI_Init(argc, argv);
  int rank, size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (getenv("KILL_SEED") == NULL) return code;

  srand48(atol(getenv("KILL_SEED")));
  const int spared = (int)(lrand48() % size);
  const int first = (spared + 1 + (int)(lrand48() % (size - 1))) % size;
  for (int each = 0; each <= rank; ++each) {
    fate = (int)(lrand48() % 8);
    agreements_left = lrand48() % atol(getenv("KILL_SPAN"));
    delay = lrand48() % (1000L << lrand48() % 12);
  }
  if (fate > AT_FINALIZE || rank == spared) fate = SPARED;
  if (rank == first) fate = WHILE_SOLVING;
  return code;
}

static void hold_until(const char* file) {
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  printf("holding %d %d\n", rank, getpid());
  fflush(stdout);
  while (access(file, F_OK) != 0) usleep(10000);
}

int MPIX_Comm_agree(MPI_Comm comm, int* flag) {
  static int agreements;
  if (++agreements == 3 && getenv("KILL_HOLD") != NULL) hold_until(getenv("KILL_HOLD"));
  if (fate == WHILE_SOLVING && agreements_left-- == 0) die_soon();
  return PMPIX_Comm_agree(comm, flag);
}

int MPIX_Comm_revoke(MPI_Comm comm) {
  delay /= fate == AT_REVOKE ? 8 : 1;
  if (fate == AT_REVOKE) die_soon();
  return PMPIX_Comm_revoke(comm);
}

int MPIX_Comm_shrink(MPI_Comm comm, MPI_Comm* survivors) {
  delay /= fate == AT_SHRINK ? 8 : 1;
  if (fate == AT_SHRINK) die_soon();
  return PMPIX_Comm_shrink(comm, survivors);
}

int MPI_Finalize(void) {
  if (fate == AT_FINALIZE) die_soon();
  return PMPI_Finalize();
}
