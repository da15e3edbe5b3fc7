// What holds across collectives: ordering, overlap, and the lifetime of their arguments.
#include <stdio.h>
#include <unistd.h>

#include "harness/case.h"

static void barrier(MPI_Comm comm) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (style == BLOCKING) MPI_Barrier(comm);
  if (style == NONBLOCKING) MPI_Ibarrier(comm, &request);
#if HAVE_MPI_Barrier_init
  if (style == PERSISTENT) MPI_Barrier_init(comm, MPI_INFO_NULL, &request), MPI_Start(&request);
#endif
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
}

CASE(barrier, "6.3", RANKS(5), EVERY_STYLE) {
  MPI_Comm between = split_world_at(2);
  for (int turn = 0; turn < 2 * ranks; ++turn) {
    const int late = turn % ranks;
    const bool inter = turn >= ranks;
    char event[32];
    snprintf(event, sizeof event, "entered-%d", turn);
    if (me == late) sleep_ms(3), announce(event);
    barrier(inter ? between : WORLD);
    if (!inter || (me < 2) != (late < 2)) CHECK(access(event, F_OK) == 0);
  }
  MPI_Comm_free(&between);
}

CASE(many_outstanding, "6.12", RANKS(3)) {
  enum { PENDING = 300 };
  int values[PENDING];
  MPI_Request requests[PENDING];
  for (int i = 0; i < PENDING; ++i) {
    values[i] = i + me;
    if (i % 2) {
      MPI_Ibcast(&values[i], 1, MPI_INT, i % ranks, WORLD, &requests[i]);
    } else {
      MPI_Iallreduce(MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_SUM, WORLD, &requests[i]);
    }
    if (i % 100 == 0) CHECK_EQ(sum_over(WORLD, i), 3 * i);
  }
  for (int n = 0; n < PENDING; ++n) {
    const int i = me == 1 ? PENDING - 1 - n : n;
    MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    CHECK_EQ(values[i], i % 2 ? i + i % ranks : 3 * i + 3);
  }
}

CASE(collective_advances_in_a_receive, "6.12", RANKS(4)) {
  MPI_Request request;
  int sum = 0;
  MPI_Iallreduce(&me, &sum, 1, MPI_INT, MPI_SUM, WORLD, &request);
  if (me != 0) CHECK_EQ(receive_int(left, 0, WORLD), 6);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (right != 0) send_int(sum, right, 0, WORLD);
}

CASE(communicators_in_any_order, "6.14", RANKS(3)) {
  MPI_Comm comms[2] = {duplicate(WORLD), duplicate(WORLD)};
  MPI_Request requests[2];
  int values[2] = {1, 10};
  for (int n = 0; n < 2; ++n) {
    const int i = (me + n) % 2;
    MPI_Iallreduce(MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_SUM, comms[i], &requests[i]);
  }
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  CHECK_INTS(values, 3, 30);
  for (int i = 0; i < 2; ++i) MPI_Comm_free(&comms[i]);
}

CASE(roots_run_ahead, "6.14", RANKS(4)) {
  for (int i = 0; i < 400; ++i) {
    int value = me == i / 100 ? i : -1, sum = -1;
    MPI_Bcast(&value, 1, MPI_INT, i / 100, WORLD);
    CHECK_EQ(value, i);
    if (i < 200) continue;
    MPI_Reduce(&value, &sum, 1, MPI_INT, MPI_SUM, i / 100, WORLD);
    CHECK_EQ(sum, me == i / 100 ? 4 * i : -1);
  }
}

CASE(arguments_that_only_the_root_needs, "6.5", RANKS(3)) {
  int all[3] = {0}, mine = me + 5;
  const bool root = me == 1;
  MPI_Datatype type = root ? MPI_INT : MPI_DATATYPE_NULL;
  const int *counts = root ? (int[]){1, 1, 1} : NULL, *offsets = root ? (int[]){2, 1, 0} : NULL;
  MPI_Gather(&mine, 1, MPI_INT, root ? all : NULL, root ? 1 : -1, type, 1, WORLD);
  MPI_Scatterv(root ? all : NULL, counts, offsets, type, &mine, 1, MPI_INT, 1, WORLD);
  CHECK_EQ(mine, 7 - me);
  MPI_Gatherv(&mine, 1, MPI_INT, root ? all : NULL, counts, offsets, type, 1, WORLD);
  MPI_Scatter(root ? all : NULL, root ? 1 : -1, type, &mine, 1, MPI_INT, 1, WORLD);
  CHECK_EQ(mine, me + 5);
}

CASE(bystanders_of_a_root_give_no_arguments, "6.2.2", RANKS(3), PROMISE) {
  MPI_Comm inter = split_world_at(2);
  const bool bystander = me == 1;
  const int root = me == 0 ? MPI_ROOT : bystander ? MPI_PROC_NULL : 0;
  MPI_Datatype type = bystander ? MPI_DATATYPE_NULL : MPI_INT;
  const int count = bystander ? -1 : 1;
  int value = me + 5, sum = -1;
  MPI_Request request;
  MPI_Reduce(&value, &sum, count, bystander ? MPI_BYTE : MPI_INT, MPI_SUM, root, inter);
  CHECK_EQ(sum, me == 0 ? 7 : -1);
  MPI_Bcast(&value, count, type, root, inter);
  CHECK_EQ(value, bystander ? 6 : 5);
  MPI_Ireduce(&value, &sum, count, type, bystander ? MPI_OP_NULL : MPI_SUM, root, inter, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_EQ(sum, me == 0 ? 5 : -1);
  MPI_Gather(&value, count, type, &sum, count, type, root, inter);
  MPI_Scatter(&sum, count, type, &value, count, type, root, inter);
  MPI_Comm_free(&inter);
}

// The standard forbids this order. MPICH lets it pass, and mpi4py relies on that.
CASE(nonblocking_collective_overtakes_a_barrier, "6.12", RANKS(2, 3), PROMISE) {
  int sum = 0;
  MPI_Request request;
  if (me != 0) MPI_Barrier(WORLD);
  MPI_Iallreduce(&me, &sum, 1, MPI_INT, MPI_SUM, WORLD, &request);
  if (me == 0) MPI_Barrier(WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_EQ(sum, ranks * (ranks - 1) / 2);
}

static void add_pairs(void* in, void* inout, int* count, MPI_Datatype* type) {
  (void)type;
  for (int i = 0; i < 2 * *count; ++i) ((int*)inout)[i] += ((int*)in)[i];
}

CASE(objects_freed_during_a_collective, "6.12", RANKS(3)) {
  MPI_Comm comm = duplicate(WORLD);
  MPI_Datatype pair, types[3];
  MPI_Op op;
  MPI_Request requests[2];
  int sums[2] = {me, 1}, out[3] = {me, me + 10, me + 20}, in[3];
  const int ones[3] = {1, 1, 1}, offsets[3] = {0, sizeof(int), 2 * sizeof(int)};
  MPI_Type_contiguous(2, MPI_INT, &pair);
  MPI_Type_commit(&pair);
  MPI_Op_create(add_pairs, 1, &op);
  for (int i = 0; i < 3; ++i) MPI_Type_dup(MPI_INT, &types[i]);
  MPI_Datatype kept[3] = {types[0], types[1], types[2]};
  if (me == 2) receive_int(0, 0, WORLD);
  MPI_Iallreduce(MPI_IN_PLACE, sums, 1, pair, op, comm, &requests[0]);
  MPI_Ialltoallw(out, ones, offsets, kept, in, ones, offsets, kept, comm, &requests[1]);
  MPI_Type_free(&pair);
  MPI_Op_free(&op);
  for (int i = 0; i < 3; ++i) MPI_Type_free(&types[i]);
  if (me == 0) send_int(0, 2, 0, WORLD);
  MPI_Comm_free(&comm);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  CHECK_INTS(sums, 3, 3);
  CHECK_INTS(in, me * 10, me * 10 + 1, me * 10 + 2);
}

#if HAVE_MPI_Allreduce_init
CASE(persistent_started_in_any_order, "6.13", RANKS(3)) {
  int values[2];
  MPI_Request requests[2];
  for (int i = 0; i < 2; ++i)
    MPI_Allreduce_init(MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL,
                       &requests[i]);
  for (int round = 0; round < 5; ++round) {
    values[0] = round, values[1] = 100 + me;
    for (int n = 0; n < 2; ++n) MPI_Start(&requests[(me + round + n) % 2]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK_INTS(values, 3 * round, 303);
  }
  for (int i = 0; i < 2; ++i) MPI_Request_free(&requests[i]);
}
#endif

CASE(sums_have_the_same_bits_everywhere, "6.9.6", RANKS(3, 6), PROMISE) {
  enum { MOST = 40000 };
  static double mine[MOST], first[MOST], again[MOST];
  for (int i = 0; i < MOST; ++i) mine[i] = (me % 2 ? -1e9 : 1e9) / (i + me + 3) + 1e-7 * me;
  for (int count = 4; count <= MOST; count *= 10) {
    context("%d doubles", count);
    MPI_Allreduce(mine, first, count, MPI_DOUBLE, MPI_SUM, WORLD);
    if (me == count % ranks) sleep_ms(2);
    MPI_Allreduce(mine, again, count, MPI_DOUBLE, MPI_SUM, WORLD);
    CHECK_BYTES(again, first, count * sizeof(double));
    MPI_Bcast(again, count, MPI_DOUBLE, 0, WORLD);
    CHECK_BYTES(again, first, count * sizeof(double));
  }
}
