// For the cases in which ranks die.
#pragma once

#include <signal.h>
#include <time.h>

#include "harness/case.h"

#if EXPORTS_MPIX_Comm_ack_failed
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

__attribute__((noreturn)) static inline void die(void) {
  count_as_passed();
  raise(SIGKILL);
  abort();
}

// The kernel strikes wherever the rank then is.
static inline void die_within(long microseconds) {
  count_as_passed();
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
  const struct itimerspec when = {.it_value = {0, 1000 * microseconds}};
  timer_t timer;
  CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 &&
        timer_settime(timer, 0, &when, NULL) == 0);
}

// The victims die once all have finished what came before.
static inline void die_together(MPI_Comm comm, bool is_victim) {
  int flag = 1;
  MPIX_Comm_agree(comm, &flag);
  if (is_victim) die();
}

static inline int failures_in(MPI_Comm comm) {
  MPI_Group failed;
  int count;
  MPIX_Comm_get_failed(comm, &failed);
  MPI_Group_size(failed, &count);
  MPI_Group_free(&failed);
  return count;
}

static inline MPI_Comm shrunk(MPI_Comm comm) {
  MPI_Comm survivors;
  CHECK_EQ(MPIX_Comm_shrink(comm, &survivors), MPI_SUCCESS);
  return survivors;
}

static inline void replace_by_survivors(MPI_Comm* comm) {
  MPI_Comm survivors = shrunk(*comm);
  MPI_Comm_free(comm);
  *comm = survivors;
}
#endif
