// Each rank puts to the next and gets it back, with every byte checked: SIZES times with a flush,
// and then a burst of BURST short puts.

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum { SIZES = 4, BURST = 100, LEAD = 3, MOST = 300000 };

int main(void) {
  static const int sizes[SIZES] = {1, 100, 20000, MOST};
  static char own[LEAD + MOST], out[MOST], in[MOST];
  int me, ranks, bad = 0;
  MPI_Win win;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int right = (me + 1) % ranks, left = (me + ranks - 1) % ranks;
  MPI_Win_create(own, sizeof own, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Win_lock_all(0, win);
  for (int turn = 0; turn <= SIZES; ++turn) {
    const int size = turn < SIZES ? sizes[turn] : BURST, piece = turn < SIZES ? size : 1;
    for (int i = 0; i < size; ++i) out[i] = (char)(i % 251 + me + turn);
    for (int at = 0; at < size; at += piece)
      MPI_Put(out + at, piece, MPI_CHAR, right, LEAD + at, piece, MPI_CHAR, win);
    MPI_Win_flush(right, win);
    MPI_Get(in, size, MPI_CHAR, right, LEAD, size, MPI_CHAR, win);
    MPI_Win_flush(right, win);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(win);
    bad |= memcmp(in, out, size) != 0 || own[LEAD - 1] != 0;
    for (int i = 0; i < size; ++i) bad |= own[LEAD + i] != (char)(i % 251 + left + turn);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Win_unlock_all(win);
  MPI_Win_free(&win);
  MPI_Finalize();
  return bad;
}
