// Preloaded, it makes each positioned write take longer than weftrun needs to find a deadlock.

#define _GNU_SOURCE
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t pwrite64(int file, const void* bytes, size_t size, off64_t offset) {
  char thread[16];
  prctl(PR_GET_NAME, thread);
  fprintf(stderr, "slow write on %s\n", thread);
  sleep(4);
  return syscall(SYS_pwrite64, file, bytes, size, offset);
}
