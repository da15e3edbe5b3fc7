// Many objects cost no more each than few. One rank never waits, so its CPU time is work alone.
#include "harness/scaling.h"

static void hold_communicators(int count) {
  MPI_Comm* comms = calloc(count, sizeof(MPI_Comm));
  for (int i = 0; i < count; ++i) comms[i] = duplicate(WORLD);
  for (int i = 0; i < count; ++i) CHECK_EQ(sum_over(comms[i], i), i);
  for (int i = 0; i < count; ++i) MPI_Comm_free(&comms[i]);
  free(comms);
}

CASE(communicators_cost_in_proportion, "7.4.2", RANKS(1), PROMISE) {
  check_linear(hold_communicators, 16000);
}
