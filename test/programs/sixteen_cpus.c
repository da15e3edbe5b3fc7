// Preloaded, makes a process believe that it may run on CPUs 0 to 15.

#define _GNU_SOURCE
#include <sched.h>

int sched_getaffinity(pid_t process, size_t size, cpu_set_t* set) {
  CPU_ZERO_S(size, set);
  for (int cpu = 0; cpu < 16; ++cpu) CPU_SET_S(cpu, size, set);
  return 0;
}
