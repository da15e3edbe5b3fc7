#include <sched.h>
#include <time.h>

#include "harness/case.h"
#include "harness/windows.h"

// Every rank takes the same two CPUs, those that the launcher itself could use first.
static void crowd_onto_two_cpus(void) {
  cpu_set_t allowed, two;
  CPU_ZERO(&two);
  memset(&allowed, 0xff, sizeof allowed);
  CHECK_EQ(sched_setaffinity(0, sizeof allowed, &allowed), 0);
  CHECK_EQ(sched_getaffinity(0, sizeof allowed, &allowed), 0);
  for (int cpu = 0; cpu < CPU_SETSIZE && CPU_COUNT(&two) < 2; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) CPU_SET(cpu, &two);
  }
  CHECK_EQ(sched_setaffinity(0, sizeof two, &two), 0);
}

// A rank that spins burns a time slice, some milliseconds, in each call. CPU time tells that from
// microseconds even when other programs keep the machine busy.
CASE(allreduce_with_more_ranks_than_cores, "6.9.6", RANKS(8), PROMISE | STARTS_MPI) {
  enum { CALLS = 200 };
  crowd_onto_two_cpus();
  MPI_Init(NULL, NULL);
  find_place(WORLD);
  CHECK_EQ(sum_over(WORLD, 1), ranks);
  const clock_t start = clock();
  for (int i = 0; i < CALLS; ++i) CHECK_EQ(sum_over(WORLD, i), i * ranks);
  const double each = (double)(clock() - start) / CLOCKS_PER_SEC / CALLS;
  context("%.0f microseconds of CPU a call", each * 1e6);
  CHECK(each < 500e-6);
  MPI_Finalize();
}

// Rank 0 never has to wait, and never asks for the message that is in the way.
CASE(receives_with_more_ranks_than_cores_make_progress, "3.7.4", RANKS(3), PROMISE | STARTS_MPI) {
  enum { MESSAGES = 200 };
  crowd_onto_two_cpus();
  setenv("WEFT_TRANSPORTS", "shm,tcp", 1);
  MPI_Init(NULL, NULL);
  find_place(WORLD);
  MPI_Comm other = duplicate(WORLD);
  MPI_Request request;
  int value = me;
  const bool through_rings = on_one_host();
  if (me == 0) {
    MPI_Irecv(&value, 1, MPI_INT, 1, 0, other, &request);
    for (int i = 0; i < 2; ++i) CHECK_EQ(receive_int(2, 0, WORLD), i);
    announce("posted");
    await("queued");
    await("blocked");
    for (int i = 2; i < MESSAGES; ++i) CHECK_EQ(receive_int(2, 0, WORLD), i);
    if (through_rings) await("matched");
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQ(value, 1);
    CHECK_EQ(receive_int(1, 1, WORLD), 7);
  } else if (me == 1) {
    await("posted");
    send_int(7, 0, 1, WORLD);
    MPI_Issend(&value, 1, MPI_INT, 0, 0, other, &request);
    announce("blocked");
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    announce("matched");
  } else {
    for (int i = 0; i < 2; ++i) send_int(i, 0, 0, WORLD);
    await("posted");
    for (int i = 2; i < MESSAGES; ++i) send_int(i, 0, 0, WORLD);
    announce("queued");
  }
  MPI_Comm_free(&other);
  MPI_Finalize();
}
