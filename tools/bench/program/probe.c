#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bench.h"

enum { batches = 8, trips = 250, spins_before_yield = 100000 };

static atomic_long* line;
static long turn;
char* commons;

void open_probe(const char* file) {
  const int descriptor = open(file, O_RDWR);
  const size_t size = 4096 + commons_size;
  line = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (line == MAP_FAILED || ftruncate(descriptor, size) != 0) {
    perror(file);
    exit(1);
  }
  commons = (char*)line + 4096;
  close(descriptor);
}

// The best batch counts, since an interrupt can only make one slower.
double probe(int rank) {
  double best = 1e9;
  for (int batch = 0; batch < batches; ++batch) {
    const double start = now();
    for (int trip = 0; trip < trips; ++trip, turn += 2) {
      for (long spins = 0; atomic_load_explicit(line, memory_order_acquire) != turn + rank; ++spins)
        if (spins > spins_before_yield) sched_yield();
      atomic_store_explicit(line, turn + rank + 1, memory_order_release);
    }
    const double nanoseconds = (now() - start) * 1e9 / (2 * trips);
    if (nanoseconds < best) best = nanoseconds;
  }
  return best;
}
