// The loader asks this module about every library that a program needs, and so gets Weft also for
// an MPI named by DT_RPATH or by a full path, which the library path cannot override. It uses no
// C library: an audit module has a namespace of its own, into which a second one would be loaded.

#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <stdbool.h>

#include "tools/audit_base.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))

// Weft has a file of each name. MVAPICH 4 has the last.
static const char* const sonames[] = {
    "libmpi_abi.so.1",  "libmpi.so.12",       "libmpich.so.12", "libmpi.so.40",
    "libmpi_cxx.so.40", "libmpi_mpifh.so.40", "libmpi.so.0",
};

// The Fortran libraries of MPICH and its relatives work over Weft, and have more than the one that
// stands in for them.
static const char* const mpich_fortran_sonames[] = {"libmpifort.so.12", "libmpichfort.so.12",
                                                    "libmpifort.so.0"};

// Cray MPICH has a pair of libraries for each compiler, as libmpi_gnu_123.so.12 and
// libmpifort_gnu_123.so.12.
static const char* const cray_compilers[] = {"amd", "aocc", "cray", "gnu", "intel", "nvidia"};

// Weft's folder with a slash, and after it the latest answer. The loader holds a lock while it
// asks.
static char answer[PATH_MAX];
static char* folder_end;

// NOLINTNEXTLINE(readability-non-const-parameter)
static long read_link(const char* path, char* target, long size) {
  return system_call(SYS_readlinkat, AT_FDCWD, (long)path, (long)target, size);
}

// Matches "libmpi.so.40" and "libmpi.so.40.30.4".
static bool is_version_of(const char* name, const char* soname) {
  const char* rest = after(name, soname);
  return rest != NULL && (*rest == '\0' || *rest == '.');
}

static bool is_crays(const char* name, const char* stem) {
  const char* compiler = after(name, stem);
  for (size_t i = 0; compiler != NULL && i < LENGTH(cray_compilers); ++i) {
    const char* rest = after(compiler, cray_compilers[i]);
    if (rest == NULL) continue;
    while (*rest == '_' || (*rest >= '0' && *rest <= '9')) ++rest;
    return is_version_of(rest, ".so.12");
  }
  return false;
}

// The name of Weft's file that replaces this one, or null.
static const char* soname_of(const char* path) {
  for (size_t i = 0; i < LENGTH(sonames); ++i) {
    if (is_version_of(base_name(path), sonames[i])) return sonames[i];
  }
  return is_crays(base_name(path), "libmpi_") ? "libmpi.so.12" : NULL;
}

// A path such as /opt/mpi/lib/libmpi.so tells its ABI only by where its links lead.
static const char* soname_behind_links(const char* path) {
  static char current[2 * PATH_MAX];
  static char target[PATH_MAX];
  for (int hops = 0; hops < 8; ++hops) {
    const long length = read_link(path, target, sizeof target - 1);
    if (length <= 0) return NULL;
    target[length] = '\0';
    const char* soname = soname_of(target);
    if (soname != NULL) return soname;
    copy(current, path);  // it fits, since the kernel has accepted it
    copy(target[0] == '/' ? current : base_name(current), target);
    path = current;
  }
  return NULL;
}

// Whether this try, in one of the loader's default folders, is for MPICH's Fortran library and will
// fail. Those folders come after the run paths, the library path and the loader's cache.
static bool lacks_mpich_fortran(const char* path) {
  bool is_fortran = is_crays(base_name(path), "libmpifort_");
  for (size_t i = 0; i < LENGTH(mpich_fortran_sonames); ++i)
    is_fortran |= is_version_of(base_name(path), mpich_fortran_sonames[i]);
  char ignored;
  return is_fortran && read_link(path, &ignored, 1) == -ENOENT;
}

// glibc passes constructors the arguments of main. The module finds its own folder in LD_AUDIT.
__attribute__((constructor)) static void find_folder(int argc, char** argv, char** variables) {
  (void)argc, (void)argv;
  const char* list = NULL;
  while (list == NULL && *variables != NULL) list = after(*variables++, "LD_AUDIT=");
  for (char* end = answer; list != NULL && *list != '\0' && end < answer + PATH_MAX / 2; ++list) {
    *end++ = *list;
    if (*list == ':') end = answer;
    if (after(list, WEFT_AUDIT_MODULE) != NULL) {
      folder_end = end;
      return;
    }
  }
}

// The first version of the interface has all that is used here, and every glibc accepts it.
unsigned int la_version(unsigned int version) {
  (void)version;
  return folder_end != NULL ? 1 : 0;
}

// NOLINTNEXTLINE(readability-non-const-parameter,readability-inconsistent-declaration-parameter-name)
char* la_objsearch(const char* name, uintptr_t* cookie, unsigned int flag) {
  (void)cookie;
  if (flag == LA_SER_DEFAULT && lacks_mpich_fortran(name)) {
    copy(folder_end, "libweft_fortran_mpich.so.1");
    return answer;
  }
  if (flag != LA_SER_ORIG) return (char*)name;
  const char* soname = soname_of(name);
  const bool has_folder = base_name(name) != name;
  if (soname == NULL && has_folder && after(base_name(name), "libmpi") != NULL) {
    soname = soname_behind_links(name);
  }
  if (soname == NULL && !has_folder) {
    const char* rest = after(name, "libmpi.so");
    if (rest != NULL && *rest == '\0') soname = "libmpi.so";
  }
  if (soname == NULL) return (char*)name;
  copy(folder_end, soname);
  return answer;
}
