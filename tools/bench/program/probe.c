#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bench.h"

enum { batches = 8, trips = 250, spins_before_yield = 100000 };

static atomic_long* line;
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
static double bounce_line(int side) {
  long turn = atomic_load(line) & ~1L;
  double best = 1e9;
  for (int batch = 0; batch < batches; ++batch) {
    const double start = now();
    for (int trip = 0; trip < trips; ++trip, turn += 2) {
      for (long spins = 0; atomic_load_explicit(line, memory_order_acquire) != turn + side; ++spins)
        if (spins > spins_before_yield) sched_yield();
      atomic_store_explicit(line, turn + side + 1, memory_order_release);
    }
    const double nanoseconds = (now() - start) * 1e9 / (2 * trips);
    if (nanoseconds < best) best = nanoseconds;
  }
  return best;
}

// Where ranks share cores, rank 0 and one on another core take part, and stay where they are.
double probe(const struct run* run) {
  int cpu = sched_getcpu(), cpus[run->ranks], partner = 1;
  MPI_Allgather(&cpu, 1, MPI_INT, cpus, 1, MPI_INT, MPI_COMM_WORLD);
  while (partner < run->ranks && cpus[partner] == cpus[0]) ++partner;
  if (partner == run->ranks || (run->rank != 0 && run->rank != partner)) return 0;
  cpu_set_t allowed, here;
  sched_getaffinity(0, sizeof allowed, &allowed);
  CPU_ZERO(&here);
  CPU_SET(cpu, &here);
  sched_setaffinity(0, sizeof here, &here);
  const double nanoseconds = bounce_line(run->rank != 0);
  sched_setaffinity(0, sizeof allowed, &allowed);
  return nanoseconds;
}

// A core that a disk wakes is moved more often than one that its own timer wakes.
void nap(const struct run* run) {
  if (run->rank == 0) msync(line, sizeof *line, MS_SYNC);
  usleep(run->rank == 0 ? 300 : 1000);
}
