// Collectives in long runs, for which a library may change its mechanism.
#include <stdio.h>

#include "harness/case.h"

enum { LONG_RUN = 600 };

static MPI_Comm well_used(MPI_Comm comm) {
  for (int i = 0; i < LONG_RUN; ++i) MPI_Barrier(comm);
  return comm;
}

// Now and then one rank is late enough for the others to stop spinning, or to sleep.
static void dawdle(int round) {
  if (round % 23 == 0 && round / 23 % ranks == me) sleep_ms(round % 3 == 0 ? 4 : 1);
}

CASE(barriers_hold_in_a_long_run, "6.3", RANKS(2, 3, 8, 9)) {
  MPI_Comm host;
  MPI_Win win;
  MPI_Aint size;
  int unit;
  _Atomic int* arrivals;
  MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Win_allocate_shared(64, 1, MPI_INFO_NULL, host, (void*)&arrivals, &win);
  *arrivals = 0;
  MPI_Win_shared_query(win, 0, &size, &unit, (void*)&arrivals);
  MPI_Barrier(WORLD);
  for (int round = 1; round <= LONG_RUN + SIZED(200, 30); ++round) {
    if (round > LONG_RUN) dawdle(round);
    ++*arrivals;
    MPI_Barrier(WORLD);
    CHECK(*arrivals >= round * size_of(host));
  }
  MPI_Win_free(&win);
  MPI_Comm_free(&host);
}

// Sums of these depend on the order of their terms.
static double term(int round, int i) { return (me % 3 == 1 ? -1e8 : 1e8) / (3 + round + i + me); }

CASE(allreduces_keep_their_bits_in_a_long_run, "6.9.6", RANKS(2, 3, 8, 11), PROMISE) {
  enum { MOST = 34 };
  MPI_Comm reversed;
  MPI_Comm_split(WORLD, 0, -me, &reversed);
  const MPI_Comm comms[] = {well_used(WORLD), well_used(reversed)};
  for (int round = 0; round < SIZED(300, 30); ++round) {
    const int count = round % 2 == 0 ? 1 : round / 2 % (MOST + 1);
    const MPI_Comm comm = comms[round % 5 % 2];
    double mine[MOST], expected[MOST] = {0}, sums[MOST] = {0};
    MPI_Request request;
    context("round %d, %d doubles", round, count);
    for (int i = 0; i < count; ++i) mine[i] = term(round, i);
    if (round % 3 == 0) memcpy(sums, mine, count * sizeof *sums);
    MPI_Iallreduce(mine, expected, count, MPI_DOUBLE, MPI_SUM, comm, &request);
    dawdle(round);
    MPI_Allreduce(round % 3 == 0 ? MPI_IN_PLACE : mine, sums, count, MPI_DOUBLE, MPI_SUM, comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_BYTES(sums, expected, sizeof sums);
  }
  MPI_Comm_free(&reversed);
}

CASE(odd_types_after_a_long_run, "6.9.6", RANKS(2, 3, 9), PROMISE) {
  MPI_Datatype alternate;
  MPI_Type_vector(2, 1, 2, MPI_INT, &alternate);
  alternate = committed(alternate);
  int spread[] = {me, -1, 10 + me};
  MPI_Allreduce(MPI_IN_PLACE, spread, 1, alternate, MPI_MAX, well_used(WORLD));
  CHECK_INTS(spread, ranks - 1, -1, 9 + ranks);
  MPI_Type_free(&alternate);

  struct {
    short value;
    int rank;
  } padded = {(short)(me == 1), me};
  MPI_Allreduce(MPI_IN_PLACE, &padded, 1, MPI_SHORT_INT, MPI_MAXLOC, WORLD);
  CHECK(padded.value == 1 && padded.rank == 1);
  int pair[] = {me == 1, me};
  MPI_Allreduce(MPI_IN_PLACE, pair, 1, MPI_2INT, MPI_MAXLOC, WORLD);
  CHECK_INTS(pair, 1, 1);
  CHECK_EQ(sum_over(WORLD, me), ranks * (ranks - 1) / 2);
}

CASE(counts_differ_after_a_long_run, "6.14", RANKS(2), PROMISE) {
  int values[] = {1, 1};
  return_errors();
  const int code = MPI_Allreduce(MPI_IN_PLACE, values, 1 + me, MPI_INT, MPI_SUM, well_used(WORLD));
  CHECK_CLASS(code, me == 0 ? MPI_ERR_TRUNCATE : MPI_ERR_NOT_SAME);
  if (me == 0) CHECK_EQ(values[1], 1);
  CHECK_EQ(sum_over(WORLD, 1), 2);
}

// Rank 0 is always the last to come, and never has to wait.
CASE(transfers_advance_in_a_long_run, "3.7.4", RANKS(2)) {
  char* data = me == 0 ? patterned(LARGE, 1) : blank(LARGE);
  MPI_Request request;
  if (me == 0) MPI_Isend(data, LARGE, MPI_BYTE, 1, 0, well_used(WORLD), &request);
  if (me == 1) MPI_Irecv(data, LARGE, MPI_BYTE, 0, 0, well_used(WORLD), &request);
  for (int arrived = 0; !arrived; arrived = sum_over(WORLD, arrived)) {
    if (me == 0) sleep_ms(1);
    if (me == 1) MPI_Test(&request, &arrived, MPI_STATUS_IGNORE);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_PATTERN(data, LARGE, 1);
  RELEASE(data);
}

CASE(barrier_follows_small_messages_in_a_long_run, "6.3", RANKS(2), PROMISE) {
  enum { MESSAGES = 5000 };
  static MPI_Request requests[MESSAGES];
  int found = 0;
  well_used(WORLD);
  for (int tag = 0; tag < MESSAGES && me == 0; ++tag) {
    MPI_Isend(&me, 1, MPI_INT, 1, tag, WORLD, &requests[tag]);
  }
  if (me == 0) announce("sent");
  if (me == 1) await("sent");
  MPI_Barrier(WORLD);
  if (me == 0) {
    await("probed");
    MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
    return;
  }
  MPI_Iprobe(0, MESSAGES - 1, WORLD, &found, MPI_STATUS_IGNORE);
  CHECK(found);
  announce("probed");
  for (int tag = 0; tag < MESSAGES; ++tag) receive_int(0, tag, WORLD);
}

CASE(barrier_fills_earlier_receives_in_a_long_run, "6.3", RANKS(2), PROMISE) {
  static int values[5];
  well_used(WORLD);
  for (int i = 0; i < LENGTH(values); ++i) {
    MPI_Request request;
    if (me == 0) send_int(1 + i, 1, 0, WORLD);
    if (me == 1) {
      MPI_Irecv(&values[i], 1, MPI_INT, 0, 0, WORLD, &request);
      MPI_Request_free(&request);
      sleep_ms(2);
    }
    MPI_Barrier(WORLD);
    if (me == 1) CHECK_EQ(values[i], 1 + i);
  }
}

static int segments_mapped(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  char line[512];
  int segments = 0;
  while (fgets(line, sizeof line, maps) != NULL) segments += strstr(line, "weft-coll") != NULL;
  fclose(maps);
  return segments;
}

CASE(memory_of_a_long_run_goes_with_its_communicator, "7.4.3", RANKS(3, 9), PROMISE) {
  const char* transports = getenv("WEFT_TRANSPORTS");
  const bool shared = transports == NULL || strstr(transports, "shm") == transports;
  MPI_Comm host;
  MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Barrier(host);
  CHECK_EQ(segments_mapped(), 0);
  CHECK_EQ(sum_over(well_used(host), 1), size_of(host));
  CHECK_EQ(segments_mapped(), shared && size_of(host) > 1);
  MPI_Comm_free(&host);
  CHECK_EQ(segments_mapped(), 0);
}

// Ranks may describe no data in different ways.
CASE(empty_collectives_keep_ranks_in_step, "6.2", RANKS(3)) {
  MPI_Datatype nothing;
  MPI_Type_contiguous(0, MPI_INT, &nothing);
  nothing = committed(nothing);
  const MPI_Datatype type = me == 0 ? nothing : MPI_INT;
  const int count = me == 0;
  int out = 0, in = 0;
  for (int round = 0; round < 3; ++round) {
    MPI_Bcast(&out, count, type, 1, WORLD);
    MPI_Allgather(&out, count, type, &in, count, type, WORLD);
    MPI_Alltoall(&out, count, type, &in, count, type, WORLD);
    CHECK_EQ(sum_over(WORLD, 1), ranks);
  }
  MPI_Type_free(&nothing);
}
