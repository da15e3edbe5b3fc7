// Everything that Fortran calls. The printed part gives each function its many names.

#include "abi/fortran/arguments.hpp"
#include "abi/fortran/callbacks.hpp"
#include "abi/fortran/sections.hpp"
#include "abi/fortran/text.hpp"

using namespace weft::fortran;

// Some symbols are also macros of mpi.h, so the C++ name is another.
#define WEFT_EXPORT(function, name, symbol) \
  [[gnu::alias(#function)]] decltype(function) exported_##name __asm__(symbol)

// What an alias points to. Clang would mangle the name of a static function.
#define WEFT_BODY [[gnu::visibility("hidden")]]

#define WEFT_SIZEOF(bytes)                                        \
  WEFT_BODY void size_is_##bytes(void*, int* size, int* ierror) { \
    *size = bytes;                                                \
    report(ierror, MPI_SUCCESS);                                  \
  }

// An alias need not repeat what the compiler has found out about its function.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmissing-attributes"
#endif
#pragma GCC visibility push(default)
extern "C" {

// The predefined callbacks

WEFT_BODY void duplicate_attribute(void*, void*, void*, MPI_Aint* in, MPI_Aint* out, int* flag,
                                   int* ierror) {
  *out = *in;
  *flag = 1;
  *ierror = MPI_SUCCESS;
}

WEFT_BODY void duplicate_narrow_attribute(void*, void*, void*, int* in, int* out, int* flag,
                                          int* ierror) {
  *out = *in;
  *flag = 1;
  *ierror = MPI_SUCCESS;
}

WEFT_BODY void copy_no_attribute(void*, void*, void*, void*, void*, int* flag, int* ierror) {
  *flag = 0;
  *ierror = MPI_SUCCESS;
}

WEFT_BODY void delete_nothing(void*, void*, void*, void*, int* ierror) { *ierror = MPI_SUCCESS; }

// Only its address matters.
WEFT_BODY void convert_nothing() {}

WEFT_BODY int same_handle(int* left, int* right) { return *left == *right ? 1 : 0; }
WEFT_BODY int other_handle(int* left, int* right) { return *left != *right ? 1 : 0; }

void weft_sizeof_(const Descriptor* variable, int* size, int* ierror) {
  *size = static_cast<int>(variable->element_size);
  report(ierror, MPI_SUCCESS);
}

#include <fortran_entry_points.inc>
}
#pragma GCC visibility pop

#ifdef MPICH
// In this ABI it is the Fortran library that tells C where the sentinels are.
[[gnu::constructor]] static void show_sentinels() {
  MPI_F_STATUS_IGNORE = reinterpret_cast<MPI_Fint*>(WEFT_FORTRAN_MPI_STATUS_IGNORE);
  MPI_F_STATUSES_IGNORE = reinterpret_cast<MPI_Fint*>(WEFT_FORTRAN_MPI_STATUSES_IGNORE);
}
#endif
