// What a rank has posted goes on while it stays outside MPI.
#include <stdio.h>

#include "harness/case.h"

// The rank that is away starts its side. It makes no call until the other side has ended.
static void check_overlap(int away, int bytes, int synchronous) {
  static int round;
  char over[32];
  snprintf(over, sizeof over, "over-%d", ++round);
  context("%d bytes, with rank %d away", bytes, away);
  char* data = me == 0 ? patterned(bytes, round) : blank(bytes);
  MPI_Request request;
  MPI_Barrier(WORLD);
  if (me == 1) {
    MPI_Irecv(data, bytes, MPI_BYTE, 0, 0, WORLD, &request);
  } else {
    (synchronous ? MPI_Issend : MPI_Isend)(data, bytes, MPI_BYTE, 1, 0, WORLD, &request);
  }
  if (me == away) await(over);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (me != away) announce(over);
  CHECK_PATTERN(data, bytes, round);
  RELEASE(data);
}

CASE(posted_transfers_overlap_computing, "3.7.4", RANKS(2), PROMISE) {
  for (int away = 0; away < 2; ++away) {
    check_overlap(away, 8, 1);
    check_overlap(away, 300000, 0);
    check_overlap(away, SIZED(20000000, 5000000), 0);
    // The progress thread has ended by then, and a spare receive is at hand.
    sleep_ms(400);
    check_overlap(away, 8, 1);
  }
}

CASE(started_collectives_overlap_computing, "3.7.4", RANKS(2, 5), PROMISE) {
  enum { count = 100000 };
  int* sums = blank(count * sizeof(int));
  for (int i = 0; i < count; ++i) sums[i] = i;
  MPI_Request request;
  MPI_Iallreduce(MPI_IN_PLACE, sums, count, MPI_INT, MPI_SUM, WORLD, &request);
  if (me != 0) await("summed");
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (me == 0) announce("summed");
  for (int i = 0; i < count; ++i) CHECK_EQ(sums[i], i * ranks);
  RELEASE(sums);
}

CASE(a_polled_array_shows_each_change, "3.7.5", RANKS(1)) {
  enum { count = 200 };
  int values[count], indices[count], index = 0, found = 0;
  MPI_Request requests[count];
  for (int i = 0; i < count; ++i) MPI_Irecv(&values[i], 1, MPI_INT, 0, i, WORLD, &requests[i]);
  for (int i = 0; i < count; ++i) {
    const int next = i * 37 % count;
    for (int turn = 0; turn < 2; ++turn) {
      MPI_Testany(count, requests, &index, &found, MPI_STATUS_IGNORE);
      CHECK(found == 0 && index == MPI_UNDEFINED);
      MPI_Testsome(count, requests, &found, indices, MPI_STATUSES_IGNORE);
      CHECK_EQ(found, 0);
    }
    // A request that was over at once takes the place of one that has gone.
    if (i > 0) {
      MPI_Isend(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[0]);
      MPI_Waitany(count, requests, &index, MPI_STATUS_IGNORE);
      CHECK_EQ(index, 0);
    }
    send_int(i, 0, next, WORLD);
    MPI_Waitsome(count, requests, &found, indices, MPI_STATUSES_IGNORE);
    CHECK(found == 1 && indices[0] == next && values[next] == i);
  }
  MPI_Testsome(count, requests, &found, indices, MPI_STATUSES_IGNORE);
  CHECK_EQ(found, MPI_UNDEFINED);
}
