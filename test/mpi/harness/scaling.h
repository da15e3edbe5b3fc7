// Checks that a piece of work costs CPU time in proportion to its size.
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

// `factor` times the size may cost `most` times the time, or anything below `negligible` seconds. A
// run that was disturbed is repeated: a search of all items for each fails every time.
static inline void check_growth(void (*work)(int size), int size, int factor, int most,
                                double negligible) {
  double small = 0, large = 0;
  for (int turn = 0; turn < 3; ++turn) {
    small = cost_of(work, size / factor);
    large = cost_of(work, size);
    if (large < most * small || large < negligible) return;
  }
  fail(HERE, "%d items took %.4f s, and %d took %.4f s", size / factor, small, size, large);
}

// A search for each item would cost a thousand times as much. The margin is for caches and trees.
static inline void check_linear(void (*work)(int size), int size) {
  check_growth(work, size, 32, 250, 0);
}
