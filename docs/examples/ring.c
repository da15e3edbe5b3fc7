/* Passes each rank's number round a ring, and adds them up. */

#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank;
  int size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  /* Each step hands every token to the next rank, so each rank sees them all. */
  int token = rank;
  int sum = 0;
  for (int step = 0; step < size; ++step) {
    MPI_Sendrecv_replace(&token, 1, MPI_INT, (rank + 1) % size, 0, (rank + size - 1) % size, 0,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    sum += token;
  }

  char library[MPI_MAX_LIBRARY_VERSION_STRING];
  int length;
  MPI_Get_library_version(library, &length);
  if (rank == 0) printf("The tokens add up to %d, with %d ranks on %s\n", sum, size, library);
  return MPI_Finalize();
}
