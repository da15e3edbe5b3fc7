// Preloaded on the emulated hosts. A rank that yields there keeps the real processor, which the
// other host may need in order to answer it.
#include <sched.h>
#include <time.h>

int sched_yield(void) { return nanosleep(&(struct timespec){.tv_nsec = 700000}, NULL); }
