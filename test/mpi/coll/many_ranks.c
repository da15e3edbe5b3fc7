// More ranks than a few, on a communicator that has been used enough to get shared memory.
#include <signal.h>
#include <stdio.h>

#include "dynamic/children.h"
#include "harness/case.h"
#include "harness/windows.h"

static MPI_Comm seasoned(void) {
  MPI_Comm comm = duplicate(WORLD);
  int* sums = calloc(16384, sizeof *sums);
  for (int i = 0; i < 20; ++i) MPI_Allreduce(MPI_IN_PLACE, sums, 16384, MPI_INT, MPI_SUM, comm);
  free(sums);
  return comm;
}

CASE(many_ranks_reduce_to_the_same_bits_in_every_form, "6.9.6", RANKS(9, 17), PROMISE) {
  enum { MOST = 40001 };
  static double mine[MOST], first[MOST], blocking[MOST], planned[MOST];
  const int counts[] = {1, 6, 7, 300, 4096, MOST};
  // Sums of these depend on the order of their terms.
  for (int i = 0; i < MOST; ++i) mine[i] = (me % 3 == 1 ? -1e8 : 1e8) / (3 + i + me);
  MPI_Comm comm = seasoned();
  for (int i = 0; i < LENGTH(counts); ++i) {
    const int count = counts[i], root = i * 5 % ranks;
    MPI_Request request;
    MPI_Comm fresh = duplicate(WORLD);
    context("%d doubles", count);
    MPI_Allreduce(mine, first, count, MPI_DOUBLE, MPI_SUM, fresh);
    MPI_Iallreduce(mine, planned, count, MPI_DOUBLE, MPI_SUM, comm, &request);
    if (me == root) sleep_ms(3);
    MPI_Allreduce(mine, blocking, count, MPI_DOUBLE, MPI_SUM, comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_BYTES(blocking, first, count * sizeof *mine);
    CHECK_BYTES(blocking, planned, count * sizeof *mine);
    MPI_Ireduce(mine, planned, count, MPI_DOUBLE, MPI_SUM, root, comm, &request);
    MPI_Reduce(mine, blocking, count, MPI_DOUBLE, MPI_SUM, root, comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (me == root) CHECK_BYTES(blocking, planned, count * sizeof *mine);
    MPI_Comm_free(&fresh);
  }
  MPI_Comm_free(&comm);
}

// Now and then one rank is late enough for the others to sleep.
CASE(many_ranks_move_data, "6.2", RANKS(9, 17)) {
  MPI_Comm comm = seasoned();
  for (int bytes = 1, turn = 0; bytes < 1 << 20; bytes = bytes * 7 + 2, ++turn) {
    const int root = turn * 4 % ranks, each = bytes / ranks + 1;
    context("%d bytes", bytes);
    char* data = me == root ? patterned(bytes, turn) : blank(bytes);
    if (me == turn % ranks) sleep_ms(4);
    MPI_Bcast(data, bytes, MPI_BYTE, root, comm);
    CHECK_PATTERN(data, bytes, turn);
    RELEASE(data);

    char *mine = patterned(each, me), *all = blank(each * ranks);
    MPI_Allgather(mine, each, MPI_BYTE, all, each, MPI_BYTE, comm);
    for (int rank = 0; rank < ranks; ++rank) CHECK_PATTERN(all + rank * each, each, rank);
    if (me == root) sleep_ms(4);
    MPI_Alltoall(MPI_IN_PLACE, 0, MPI_BYTE, all, each, MPI_BYTE, comm);
    for (int rank = 0; rank < ranks; ++rank) CHECK_PATTERN(all + rank * each, each, me);
    RELEASE(mine);
    RELEASE(all);
  }
  MPI_Comm_free(&comm);
}

// The last rank comes to each collective only once rank 0, which is in it, has served a message.
CASE(many_ranks_wait_and_make_progress, "3.7.4", RANKS(9)) {
  MPI_Comm comm = seasoned();
  const int last = ranks - 1;
  for (int turn = 0; turn < 3; ++turn) {
    char* data = me == 0 ? patterned(LARGE, turn) : blank(LARGE);
    MPI_Request request = MPI_REQUEST_NULL;
    int value = me;
    if (me == 0) MPI_Issend(data, LARGE, MPI_BYTE, last, 0, comm, &request);
    if (me == last) MPI_Recv(data, LARGE, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
    if (turn == 0) MPI_Barrier(comm);
    if (turn == 1) MPI_Bcast(&value, 1, MPI_INT, last, comm);
    if (turn == 2) MPI_Reduce(&me, &value, 1, MPI_INT, MPI_MAX, 0, comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (me == last) CHECK_PATTERN(data, LARGE, turn);
    if (me == 0 && turn > 0) CHECK_EQ(value, last);
    RELEASE(data);
  }
  MPI_Comm_free(&comm);
}

#if HAVE_MPI_4
// Rank 0 passes on what the other group sends. The others come once it has failed, and have not yet
// heard of the death.
CASE(many_ranks_get_no_data_from_the_dead, "11.10.4", RANKS(9), PROMISE) {
  MPI_Comm other = parent_or_null();
  const bool child = other != MPI_COMM_NULL;
  if (!child) other = spawn_children("many_ranks_get_no_data_from_the_dead", 1, WORLD);
  MPI_Comm_set_errhandler(other, MPI_ERRORS_RETURN);
  int all[9];
  for (int call = 0; call < 600; ++call) {
    CHECK_EQ(MPI_Allgather(&call, 1, MPI_INT, all, 1, MPI_INT, other), MPI_SUCCESS);
  }
  if (child) {
    await("seasoned");
    raise(SIGKILL);
  }
  MPI_Barrier(WORLD);
  me == 0 ? announce("seasoned") : await("refused");
  const int code = MPI_Allgather(&me, 1, MPI_INT, all, 1, MPI_INT, other);
  if (me == 0) announce("refused");
  CHECK_CLASS(code, MPI_ERR_PROC_ABORTED);
  CHECK_EQ(MPI_Comm_disconnect(&other), MPI_SUCCESS);
}
#endif

static long shared_kib(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  char line[512];
  long sum = 0;
  for (unsigned long from, to; fgets(line, sizeof line, maps) != NULL;) {
    if (strstr(line, "weft-coll") != NULL && sscanf(line, "%lx-%lx", &from, &to) == 2) {
      sum += (long)(to - from) / 1024;
    }
  }
  fclose(maps);
  return sum;
}

CASE(many_communicators_stay_within_the_cap_of_the_host, "7.4.2", RANKS(9), PROMISE) {
  enum { COMMS = SIZED(140, 3) };
  static MPI_Comm comms[COMMS];
  static char data[1 << 16];
  const char* transports = getenv("WEFT_TRANSPORTS");
  if (transports != NULL && strstr(transports, "shm") != transports) return;
  const bool one_host = on_one_host();
  for (int i = 0; i < COMMS; ++i) {
    comms[i] = duplicate(WORLD);
    for (int call = 0; call < 18; ++call) {
      MPI_Alltoall(MPI_IN_PLACE, 0, MPI_BYTE, data, 257, MPI_BYTE, comms[i]);
    }
  }
  CHECK(shared_kib() <= 256 << 10);
  if (one_host) CHECK(shared_kib() > 250 << 10);
  for (int i = 0; i < COMMS; ++i) {
    CHECK_EQ(sum_over(comms[i], i), i * ranks);
    MPI_Comm_free(&comms[i]);
  }
}
