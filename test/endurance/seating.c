// seating HOW: ranks that all seem to be on the first of two CPUs wait for each other. Rank 0
// prints how many end on the second, and the sum of their masks' sizes. The kernel would move them
// too, so this program stands in for its calls.

#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

static int cpu, allowed = 2;

int sched_getcpu(void) { return cpu; }

int sched_getaffinity(pid_t process, size_t size, cpu_set_t* mask) {
  (void)process;
  CPU_ZERO_S(size, mask);
  CPU_SET_S(cpu, size, mask);
  if (allowed == 2) CPU_SET_S(1 - cpu, size, mask);
  return 0;
}

int sched_setaffinity(pid_t process, size_t size, const cpu_set_t* mask) {
  (void)process;
  allowed = CPU_COUNT_S(size, mask);
  if (!CPU_ISSET_S(cpu, size, mask)) cpu = 1 - cpu;
  return 0;
}

static void wait_for_others(const char* how, int rank, int ranks) {
  if (strcmp(how, "barrier") == 0) {
    MPI_Barrier(MPI_COMM_WORLD);
    return;
  }
  MPI_Request request;
  MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
  MPI_Send(NULL, 0, MPI_INT, (rank + 1) % ranks, 0, MPI_COMM_WORLD);
  for (int done = strcmp(how, "test") != 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  int rank = 0, ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int bound = strcmp(argv[1], "bound") == 0;
  if (bound) allowed = 1;

  // The sums of the ranks' CPUs, of the sizes of their masks, and of the ranks that are out of
  // time.
  int sums[3] = {0};
  const double end = MPI_Wtime() + (bound ? 1 : 60);
  while (sums[0] != ranks / 2 && sums[2] == 0) {
    for (int turn = 0; turn < 100; ++turn) wait_for_others(argv[1], rank, ranks);
    const int own[3] = {cpu, allowed, MPI_Wtime() > end};
    MPI_Allreduce(own, sums, 3, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  }
  if (rank == 0) printf("%d %d\n", sums[0], sums[1]);
  MPI_Finalize();
  return 0;
}
