#pragma once

#include <stdio.h>
#include <stdlib.h>

// The most memory that this program has had resident. getrusage would also count what the process
// had before its exec, which is the size of whatever started it.
static inline long peak_bytes(void) {
  FILE* status = fopen("/proc/self/status", "r");
  char line[256];
  long kib = 0;
  while (status != NULL && fgets(line, sizeof line, status) != NULL) {
    if (sscanf(line, "VmHWM: %ld", &kib) == 1) {
      fclose(status);
      return kib * 1024;
    }
  }
  fputs("cannot read VmHWM from /proc/self/status\n", stderr);
  abort();
}
