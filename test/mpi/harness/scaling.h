#pragma once

#include <time.h>

#include "harness/case.h"

// The most CPU time that a rank spends on `work`, in seconds.
static inline double cost_of(void (*work)(int size), int size) {
  MPI_Barrier(WORLD);
  const clock_t start = clock();
  work(size);
  MPI_Barrier(WORLD);
  double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, WORLD);
  return seconds;
}

// Ten times the size may cost forty times the time, where a quadratic search costs a hundred.
static inline void check_linear(void (*work)(int size), int size) {
  const double small = cost_of(work, size / 10), large = cost_of(work, size);
  context("%.3f s for %d, %.3f s for %d", small, size / 10, large, size);
  CHECK(large < 40 * small || large < 1);
}
