// Checks that a piece of work costs CPU time in proportion to its size.
#pragma once

#include <time.h>

#include "harness/case.h"

static inline double cpu_seconds_of(void (*work)(int), int size) {
  struct timespec start, end;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &start);
  work(size);
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &end);
  return (double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec);
}

// A search for each item would make 32 times the size cost a thousand times as much. The limit of
// 250 leaves room for caches and trees, and a run that was disturbed is repeated.
static inline void check_linear(void (*work)(int), int size) {
  enum { FACTOR = 32, MOST = 250, TRIES = 3 };
  double small = 0, large = 0;
  for (int turn = 0; turn < TRIES; ++turn) {
    small = cpu_seconds_of(work, size / FACTOR);
    large = cpu_seconds_of(work, size);
    if (large < MOST * small) return;
  }
  fail(HERE, "%d items took %.4f s, and %d took %.4f s", size / FACTOR, small, size, large);
}
