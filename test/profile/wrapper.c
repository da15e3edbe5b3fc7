// A profiler's MPI_Barrier, whose frame has another size in each call.

#include <alloca.h>
#include <mpi.h>

#ifdef HELPER
static int measure(MPI_Comm comm) { return PMPI_Barrier(comm); }
#else
#define measure PMPI_Barrier
#endif

int MPI_Barrier(MPI_Comm comm) {
  static int calls;
  volatile char* scratch = alloca(256 * ++calls);
  for (int i = 0; i < 256 * calls; ++i) scratch[i] = 0;
  return measure(comm);
}
