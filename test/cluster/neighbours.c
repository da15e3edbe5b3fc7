// neighbours LEVEL...: splits the world by "shared", by "unguided" or by a level of the hardware.
// Rank 0 prints the first rank of each rank's part, or -1 for a rank that has none. Before that,
// each rank checks a long message from the one before it.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = 1 << 16 };

static void pass_long_message(int rank, int size) {
  static int out[WORDS];
  static int in[WORDS];
  const int from = (rank + size - 1) % size;
  for (int i = 0; i < WORDS; ++i) out[i] = i + rank;
  MPI_Sendrecv(out, WORDS, MPI_INT, (rank + 1) % size, 0, in, WORDS, MPI_INT, from, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int i = 0; i < WORDS; ++i) {
    if (in[i] != i + from) MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

static int first_of_part(const char* level, int rank) {
  const int type = strcmp(level, "shared") == 0     ? MPI_COMM_TYPE_SHARED
                   : strcmp(level, "unguided") == 0 ? MPI_COMM_TYPE_HW_UNGUIDED
                                                    : MPI_COMM_TYPE_HW_GUIDED;
  MPI_Info info;
  MPI_Info_create(&info);
  if (type == MPI_COMM_TYPE_HW_GUIDED) MPI_Info_set(info, "mpi_hw_resource_type", level);
  MPI_Comm part;
  MPI_Comm_split_type(MPI_COMM_WORLD, type, rank, info, &part);
  MPI_Info_free(&info);
  if (part == MPI_COMM_NULL) return -1;
  MPI_Bcast(&rank, 1, MPI_INT, 0, part);
  MPI_Comm_free(&part);
  return rank;
}

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  pass_long_message(rank, size);
  int* firsts = calloc(size, sizeof *firsts);
  for (int word = 1; word < argc; ++word) {
    const int first = first_of_part(argv[word], rank);
    MPI_Gather(&first, 1, MPI_INT, firsts, 1, MPI_INT, 0, MPI_COMM_WORLD);
    for (int each = 0; rank == 0 && each < size; ++each)
      printf("%d%c", firsts[each], each + 1 < size ? ' ' : '\n');
  }
  free(firsts);
  MPI_Finalize();
  return 0;
}
