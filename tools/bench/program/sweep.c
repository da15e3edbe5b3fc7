// Kernels for messages of any number of bytes. A message of odd length also starts at an odd
// address. All that has arrived is checked once the clock has stopped.

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

#define WORLD MPI_COMM_WORLD

static size_t shift(const struct run* run) { return run->bytes % 2; }
static size_t room_for(size_t bytes) { return bytes / sizeof(double) + 2; }
static size_t one_block(const struct run* run) { return room_for(run->bytes); }
static size_t window(const struct run* run) { return room_for((size_t)run->bytes * run->count); }
static size_t per_rank(const struct run* run) { return room_for((size_t)run->bytes * run->ranks); }

static char* block(const struct run* run, double* buffer, int index) {
  return (char*)buffer + shift(run) + (size_t)index * run->bytes;
}

// Block `to` of `in` must be what block `from` of that rank's `out` holds.
static void check_block(const struct run* run, int to, int rank, int from) {
  const char* found = block(run, run->in, to);
  const size_t start = shift(run) + (size_t)from * run->bytes, end = start + run->bytes;
  for (size_t at = start; at < end;) {
    const double word = pattern(run, rank, at / sizeof word);
    const size_t skipped = at % sizeof word;
    const size_t size = sizeof word - skipped < end - at ? sizeof word - skipped : end - at;
    const int differs = size == sizeof word ? memcmp(found, &word, sizeof word)
                                            : memcmp(found, (const char*)&word + skipped, size);
    check(differs != 0, 0);
    found += size;
    at += size;
  }
}

static int left(const struct run* run) { return (run->rank + run->ranks - 1) % run->ranks; }
static void from_left(const struct run* run) { check_block(run, 0, left(run), 0); }

static inline double bounce(const struct run* run, long steps, int source, int tag) {
  for (long step = 0; step < steps; ++step) {
    if (run->rank == 0) MPI_Send(block(run, run->out, 0), run->bytes, MPI_BYTE, 1, 0, WORLD);
    MPI_Recv(block(run, run->in, 0), run->bytes, MPI_BYTE, source, tag, WORLD, MPI_STATUS_IGNORE);
    if (run->rank == 1) MPI_Send(block(run, run->out, 0), run->bytes, MPI_BYTE, 0, 0, WORLD);
  }
  return 2;
}

static double latency(const struct run* run, long steps) {
  return bounce(run, steps, left(run), 0);
}

static double wildcard(const struct run* run, long steps) {
  return bounce(run, steps, MPI_ANY_SOURCE, MPI_ANY_TAG);
}

static double bandwidth(const struct run* run, long steps) {
  MPI_Request* requests = malloc(run->count * sizeof *requests);
  for (long step = 0; step < steps; ++step) {
    for (int i = 0; i < run->count; ++i) {
      if (run->rank == 0) {
        MPI_Isend(block(run, run->out, i), run->bytes, MPI_BYTE, 1, 0, WORLD, &requests[i]);
      } else {
        MPI_Irecv(block(run, run->in, i), run->bytes, MPI_BYTE, 0, 0, WORLD, &requests[i]);
      }
    }
    MPI_Waitall(run->count, requests, MPI_STATUSES_IGNORE);
    if (run->rank == 0) MPI_Recv(NULL, 0, MPI_BYTE, 1, 1, WORLD, MPI_STATUS_IGNORE);
    if (run->rank == 1) MPI_Send(NULL, 0, MPI_BYTE, 0, 1, WORLD);
  }
  free(requests);
  return run->count;
}

static void from_rank_0(const struct run* run) {
  for (int i = 0; i < run->count && run->rank != 0; ++i) check_block(run, i, 0, i);
}

// Round a ring, which for two ranks is both directions at once.
static inline double pass_on(const struct run* run, long steps, int source, int tag) {
  for (long step = 0; step < steps; ++step) {
    MPI_Sendrecv(block(run, run->out, 0), run->bytes, MPI_BYTE, (run->rank + 1) % run->ranks, 0,
                 block(run, run->in, 0), run->bytes, MPI_BYTE, source, tag, WORLD,
                 MPI_STATUS_IGNORE);
  }
  return 1;
}

static double exchange(const struct run* run, long steps) {
  return pass_on(run, steps, left(run), 0);
}

static double wildring(const struct run* run, long steps) {
  return pass_on(run, steps, MPI_ANY_SOURCE, MPI_ANY_TAG);
}

static double bcast(const struct run* run, long steps) {
  char* buffer = block(run, run->rank == 0 ? run->out : run->in, 0);
  for (long step = 0; step < steps; ++step) MPI_Bcast(buffer, run->bytes, MPI_BYTE, 0, WORLD);
  return 1;
}

static double allgather(const struct run* run, long steps) {
  for (long step = 0; step < steps; ++step) {
    MPI_Allgather(block(run, run->out, 0), run->bytes, MPI_BYTE, block(run, run->in, 0), run->bytes,
                  MPI_BYTE, WORLD);
  }
  return 1;
}

static void gathered(const struct run* run) {
  for (int rank = 0; rank < run->ranks; ++rank) check_block(run, rank, rank, 0);
}

static double alltoall(const struct run* run, long steps) {
  for (long step = 0; step < steps; ++step) {
    MPI_Alltoall(block(run, run->out, 0), run->bytes, MPI_BYTE, block(run, run->in, 0), run->bytes,
                 MPI_BYTE, WORLD);
  }
  return 1;
}

static void transposed(const struct run* run) {
  for (int rank = 0; rank < run->ranks; ++rank) check_block(run, rank, rank, run->rank);
}

const struct kernel sweep_kernels[] = {
    {"bytes-latency", one_block, latency, NULL, from_left},
    {"bytes-wildcard", one_block, wildcard, NULL, from_left},
    {"bytes-bandwidth", window, bandwidth, NULL, from_rank_0},
    {"bytes-exchange", one_block, exchange, NULL, from_left},
    {"bytes-wildring", one_block, wildring, NULL, from_left},
    {"bytes-bcast", one_block, bcast, NULL, from_rank_0},
    {"bytes-allgather", per_rank, allgather, NULL, gathered},
    {"bytes-alltoall", per_rank, alltoall, NULL, transposed},
    {NULL},
};
