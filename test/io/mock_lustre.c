// Preloaded, this makes every file system look like a Lustre of 8 disks. It keeps Lustre's rule
// that a file's layout can be set only if the open that made it has delayed the default one. A
// layout is kept in the file "layout" of the working folder. The numbers are those of lustre_user.h
// on x86-64.
#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64  // as in the library, which so calls open64 and its like
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { SET_STRIPE = 0x4008669a, GET_STRIPE = 0x4008669b, DELAYED = O_NOCTTY | O_ASYNC };

struct __attribute__((packed)) layout {
  uint32_t magic, pattern;
  uint64_t object[2];
  uint32_t unit;
  uint16_t factor, first_disk;
};

static int refuse(int error) { return errno = error, -1; }

static int set_layout(unsigned factor, unsigned unit) {
  FILE* kept = fopen("layout", "wx");
  if (kept == NULL) return -1;
  fprintf(kept, "%u %u", factor == 0 ? 1 : factor > 8 ? 8 : factor, unit == 0 ? 1 << 20 : unit);
  return fclose(kept);
}

int statfs(const char* path, struct statfs* status) {
  const int result = (int)syscall(SYS_statfs, path, status);
  status->f_type = 0x0BD00BD0;
  return result;
}

int fstatfs(int file, struct statfs* status) { return (void)file, statfs(".", status); }

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const unsigned mode = flags & O_CREAT ? va_arg(rest, unsigned) : 0;
  va_end(rest);
  if (strcmp(path, "data") == 0 && (flags & DELAYED) != DELAYED) set_layout(0, 0);
  return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

int ioctl(int file, unsigned long request, struct layout* layout) {
  if (request != SET_STRIPE && request != GET_STRIPE) {
    return (int)syscall(SYS_ioctl, file, request, layout);
  }
  if (layout->magic != 0x0BD10BD0) return refuse(EINVAL);
  if (request == SET_STRIPE) {
    if (getenv("REFUSE_LAYOUTS") != NULL) return refuse(EPERM);
    if (layout->unit % 65536 != 0 || layout->pattern > 1 || layout->first_disk != 0xffff) abort();
    return set_layout(layout->factor, layout->unit);
  }
  unsigned factor, unit;
  FILE* kept = fopen("layout", "r");
  if (kept == NULL || fscanf(kept, "%u %u", &factor, &unit) != 2) return refuse(ENODATA);
  layout->factor = (uint16_t)factor;
  layout->unit = unit;
  memset(layout + 1, 0xff, 24 * factor);
  return fclose(kept);
}
