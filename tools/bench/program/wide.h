// What the kernels of the wide suite share. They run on two ranks, with the clock stopped outside
// EACH_STEP, and check what has arrived themselves.
#pragma once

#include <mpi.h>
#include <stdlib.h>

#include "bench.h"

#define WORLD MPI_COMM_WORLD
#define NO_STATUS MPI_STATUS_IGNORE
#define NO_STATUSES MPI_STATUSES_IGNORE
#define EACH_STEP                                                                             \
  for (long step = (MPI_Barrier(WORLD), start_clock(), 0); step < steps || (stop_clock(), 0); \
       ++step)

// A row of a list of kernels. The function finds `how` in `run->variant`.
#define SHAPE(title, function, how) \
  { .name = title, .doubles = wide_room, .shape = function, .variant = how }

enum { doubles_in_line = 8 };

static inline size_t wide_room(const struct run* run) {
  return (size_t)run->length * (2 * run->ranks + run->count - 1) + 8;
}

static inline int other(const struct run* run) { return run->ranks - 1 - run->rank; }

// As a program does, these two write each cache line before it is sent, and read each afterwards.
static inline void produce(double* buffer, size_t doubles) {
  volatile double* words = buffer;
  for (size_t i = 0; i < doubles; i += doubles_in_line) words[i] = words[i];
}

static inline void consume(const double* buffer, size_t doubles) {
  const volatile double* words = buffer;
  for (size_t i = 0; i < doubles; i += doubles_in_line) (void)words[i];
}

// `found` must hold so many doubles of that rank's `out`, from `first` on.
static inline void expect(const struct run* run, const double* found, int rank, size_t first,
                          size_t doubles) {
  for (size_t i = 0; i < doubles; ++i) check(found[i], pattern(run, rank, first + i));
}

// Stands for computing: it takes time, and makes no MPI call.
static inline void compute(double seconds) {
  for (const double end = now() + seconds; now() < end;) {
  }
}
