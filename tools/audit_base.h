// What the audit module has in place of a C library.
#pragma once

#include <errno.h>
#include <linux/limits.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "tools/audit.h"

// What follows `start` in `text`, or null if `text` does not begin with it.
static inline const char* after(const char* text, const char* start) {
  while (*start != '\0') {
    if (*text++ != *start++) return NULL;
  }
  return text;
}

static inline char* base_name(const char* path) {
  const char* base = path;
  for (; *path != '\0'; ++path) {
    if (*path == '/') base = path + 1;
  }
  return (char*)base;
}

static inline void copy(char* to, const char* from) {
  while ((*to++ = *from++) != '\0') {
  }
}

// Returns an error as its negative number.
static inline long system_call(long number, long first, long second, long third, long fourth) {
#if defined(__x86_64__)
  register long r10 __asm__("r10") = fourth;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(first), "S"(second), "d"(third), "r"(r10)
                   : "rcx", "r11", "memory");
  return number;
#elif defined(__aarch64__)
  register long result __asm__("x0") = first;
  register long x1 __asm__("x1") = second;
  register long x2 __asm__("x2") = third;
  register long x3 __asm__("x3") = fourth;
  register long x8 __asm__("x8") = number;
  __asm__ volatile("svc 0" : "+r"(result) : "r"(x1), "r"(x2), "r"(x3), "r"(x8) : "memory");
  return result;
#else
  (void)number, (void)first, (void)second, (void)third, (void)fourth;
  return -ENOSYS;
#endif
}
