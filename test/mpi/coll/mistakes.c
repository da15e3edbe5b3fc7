// Calls of collectives that are in error, and odd ones that programs get away with.
#include <math.h>

#include "harness/case.h"

// A refused call sends nothing, so one rank can make it alone.
CASE(bad_arrays_and_buffers, "6.2", RANKS(2), PROMISE) {
  int out[2] = {0}, in[2] = {0};
  const int ones[2] = {1, 1}, places[2] = {0, 1}, negative[2] = {1, -7};
  const MPI_Datatype types[2] = {MPI_INT, MPI_DATATYPE_NULL};
  return_errors();
  MPI_Comm between = split_world_at(1);
  if (me == 0) {
    CHECK_CLASS(MPI_Gatherv(out, 1, MPI_INT, in, negative, places, MPI_INT, 0, WORLD),
                MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Reduce_scatter(out, in, negative, MPI_INT, MPI_SUM, WORLD), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Allgatherv(out, 1, MPI_INT, in, NULL, places, MPI_INT, WORLD), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Scatterv(out, ones, NULL, MPI_INT, in, 1, MPI_INT, 0, WORLD), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Alltoallw(out, ones, places, types, in, ones, places, types, WORLD),
                MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Alltoall(out, 1, MPI_INT, NULL, 1, MPI_INT, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Allreduce(out, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Reduce(MPI_IN_PLACE, in, 1, MPI_INT, MPI_SUM, 1, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Gather(MPI_IN_PLACE, 1, MPI_INT, in, 1, MPI_INT, 1, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Allreduce(MPI_IN_PLACE, in, 1, MPI_INT, MPI_SUM, between), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Scan(out, in, 1, MPI_INT, MPI_SUM, between), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Bcast(out, 1, MPI_INT, MPI_ROOT, WORLD), MPI_ERR_ROOT);
    CHECK_CLASS(MPI_Neighbor_allgather(out, 1, MPI_INT, in, 1, MPI_INT, WORLD), MPI_ERR_TOPOLOGY);
  }
  CHECK_EQ(sum_over(WORLD, 1), 2);
  MPI_Comm_free(&between);
}

CASE(send_buffer_is_the_receive_buffer, "6.2", RANKS(2), PROMISE) {
  int sum = me + 1, all[2] = {me, me}, swapped[2] = {10 * me, 10 * me + 1};
  return_errors();
  const int codes[] = {MPI_Allreduce(&sum, &sum, 1, MPI_INT, MPI_SUM, WORLD),
                       MPI_Allgather(&all[me], 1, MPI_INT, all, 1, MPI_INT, WORLD),
                       MPI_Alltoall(swapped, 1, MPI_INT, swapped, 1, MPI_INT, WORLD)};
#ifdef OPEN_MPI
  CHECK_INTS(codes, MPI_SUCCESS, MPI_SUCCESS, MPI_SUCCESS);
  CHECK_EQ(sum, 3);
  CHECK_INTS(all, 0, 1);
  CHECK_INTS(swapped, me, 10 + me);
#else
  for (int i = 0; i < LENGTH(codes); ++i) CHECK_CLASS(codes[i], MPI_ERR_BUFFER);
#endif
}

CASE(truncation_harms_no_other_rank, "6.5", RANKS(3), PROMISE) {
  return_errors();
  for (int bytes = 16; bytes <= 1 << 20; bytes *= 16) {
    context("%d bytes", bytes);
    char *mine = patterned(bytes, me), *all = blank(8 * ranks);
    CHECK_CLASS(MPI_Gather(mine, me == 0 ? 8 : bytes, MPI_BYTE, all, 8, MPI_BYTE, 0, WORLD),
                me == 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    CHECK_EQ(sum_over(WORLD, bytes), ranks * bytes);
    RELEASE(mine);
    RELEASE(all);
  }
}

CASE(broadcast_shorter_at_the_root, "6.4", RANKS(4), PROMISE) {
  int values[2] = {me + 5, -1};
  return_errors();
  const int code = MPI_Bcast(values, me == 0 ? 1 : 2, MPI_INT, 0, WORLD);
#ifdef OPEN_MPI
  CHECK_CLASS(code, MPI_SUCCESS);
  CHECK_INTS(values, 5, -1);
#else
  CHECK_CLASS(code, me == 0 ? MPI_SUCCESS : MPI_ERR_NOT_SAME);
#endif
}

// Repeated, since two ranks take a shorter way once they have exchanged a few messages.
CASE(counts_differ_between_two_ranks, "6.4", RANKS(2), PROMISE) {
  return_errors();
  for (int turn = 0; turn < 200; ++turn) {
    const int root = turn % 2;
    int values[2] = {turn + me, -1}, sums[2];
    CHECK_CLASS(MPI_Bcast(values, me == root ? 2 : 1, MPI_INT, root, WORLD),
                me == root ? MPI_SUCCESS : MPI_ERR_TRUNCATE);
    CHECK_CLASS(MPI_Reduce(values, sums, me == root ? 2 : 1, MPI_INT, MPI_SUM, root, WORLD),
                me == root ? MPI_ERR_NOT_SAME : MPI_SUCCESS);
    // Which zero a minimum gives shows the order of its operands.
    const double zero = me == 0 ? 0.0 : -0.0;
    double blocking = 1, planned = 1;
    MPI_Request request;
    CHECK_CLASS(MPI_Reduce(&zero, &blocking, 1, MPI_DOUBLE, MPI_MIN, root, WORLD), MPI_SUCCESS);
    CHECK_CLASS(MPI_Ireduce(&zero, &planned, 1, MPI_DOUBLE, MPI_MIN, root, WORLD, &request),
                MPI_SUCCESS);
    CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
    CHECK_EQ(!signbit(blocking), !signbit(planned));
  }
}

CASE(arithmetic_on_bytes, "6.9.2", RANKS(2), PROMISE) {
  unsigned char value = 100 + 100 * me;
  return_errors();
  const int code = MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_BYTE, MPI_MAX, WORLD);
#ifdef OPEN_MPI
  CHECK_CLASS(code, MPI_SUCCESS);
  CHECK_EQ(value, 200);
#else
  CHECK_CLASS(code, MPI_ERR_OP);
#endif
}

CASE(empty_buffers_need_no_type, "6.2", RANKS(2), PROMISE) {
  const int zeros[2] = {0};
  const MPI_Datatype none[2] = {MPI_DATATYPE_NULL, MPI_DATATYPE_NULL};
  return_errors();
  CHECK_CLASS(MPI_Allgather(NULL, 0, none[0], NULL, 0, none[0], WORLD), MPI_SUCCESS);
  CHECK_CLASS(MPI_Alltoallw(NULL, zeros, zeros, none, NULL, zeros, zeros, none, WORLD),
              MPI_SUCCESS);
}

CASE(empty_reductions_check_their_operation, "6.9.2", RANKS(2), PROMISE) {
  const double in = 1;
  double out = 2;
  return_errors();
  for (int round = 0; round < 3; ++round) {
    CHECK_CLASS(MPI_Allreduce(&in, &out, 0, MPI_DOUBLE, MPI_SUM, WORLD), MPI_SUCCESS);
    CHECK_CLASS(MPI_Allreduce(&in, &out, 0, MPI_DOUBLE, MPI_BAND, WORLD), MPI_ERR_OP);
    CHECK_CLASS(MPI_Reduce(&in, &out, 0, MPI_DOUBLE, MPI_REPLACE, 0, WORLD), MPI_ERR_OP);
    CHECK_CLASS(MPI_Reduce(&in, &out, 0, MPI_DOUBLE, MPI_SUM, ranks, WORLD), MPI_ERR_ROOT);
  }
}
