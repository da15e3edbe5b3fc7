/* What the Fortran programs do in C, to see that both languages mean the same objects. */

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

void expect_(const int* holds, const char* what, size_t length) {
  if (*holds) return;
  fprintf(stderr, "failed: %.*s\n", (int)length, what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void* attribute(int comm, int key) {
  void* value;
  int found;
  MPI_Comm_get_attr(MPI_Comm_f2c(comm), key, &value, &found);
  if (!found) abort();
  return value;
}

void c_gets_integer_(const int* comm, const int* key, int* value) {
  *value = *(int*)attribute(*comm, *key);
}

void c_gets_address_(const int* comm, const int* key, MPI_Aint* value) {
  *value = *(MPI_Aint*)attribute(*comm, *key);
}

void c_sets_pointer_(const int* comm, const int* key, MPI_Aint* address) {
  static char target;
  MPI_Comm_set_attr(MPI_Comm_f2c(*comm), *key, &target);
  *address = (MPI_Aint)&target;
}

void c_gets_tag_ub_(int* value) {
  int* bound;
  int found;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &bound, &found);
  *value = *bound;
}

void c_knows_status_ignore_(const int* status, int* known) {
  *known = status == MPI_F_STATUS_IGNORE;
}
