// Small messages in long runs, where a library reuses requests and takes its quickest paths.
#include "harness/case.h"

enum { WINDOW = 50, LONGEST = 90 };

static int length_of(int round, int i) { return (round * 7 + i * i) % (round % 4 ? 41 : LONGEST); }

CASE(windows_of_small_messages, "3.7.5", RANKS(2)) {
  char buffers[WINDOW][LONGEST];
  MPI_Request requests[WINDOW];
  MPI_Status statuses[WINDOW];
  for (int round = 0; round < 200; ++round) {
    memset(buffers, UNTOUCHED, sizeof buffers);
    for (int i = 0; i < WINDOW && me == 1; ++i) {
      MPI_Irecv(buffers[i], LONGEST, MPI_BYTE, i % 3 ? 0 : MPI_ANY_SOURCE, i % 5 ? i : MPI_ANY_TAG,
                WORLD, &requests[i]);
    }
    if (round % 2 == 0) MPI_Barrier(WORLD);
    for (int i = 0; i < WINDOW && me == 0; ++i) {
      fill(buffers[i], length_of(round, i), round + i);
      MPI_Isend(buffers[i], length_of(round, i), MPI_BYTE, 1, i, WORLD, &requests[i]);
    }
    MPI_Status* wanted = round % 3 == 0 ? statuses : MPI_STATUSES_IGNORE;
    MPI_Waitall(WINDOW, requests, wanted);
    for (int i = 0; i < WINDOW; ++i) {
      const int length = length_of(round, i);
      context("round %d, message %d", round, i);
      CHECK(requests[i] == MPI_REQUEST_NULL);
      CHECK_PATTERN(buffers[i], length, round + i);
      CHECK_UNTOUCHED(buffers[i] + length, LONGEST - length);
      if (me == 1 && round % 3 == 0) CHECK_STATUS(statuses[i], 0, i, length);
    }
  }
}

CASE(a_request_inherits_nothing_from_an_earlier_one, "3.7.3", RANKS(2), PROMISE) {
  return_errors();
  for (int round = 0; round < 4; ++round) {
    int pair[] = {round, 7}, flag = 0;
    MPI_Request request;
    MPI_Status status;
    MPI_Comm copy = duplicate(WORLD);
    if (me == 0) {
      MPI_Send(pair, 2, MPI_INT, 1, 0, copy);
      MPI_Send(pair, 2, MPI_INT, 1, 0, copy);
      MPI_Comm_free(&copy);
      continue;
    }
    MPI_Irecv(pair, 2, MPI_INT, 0, 1, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Request stale = request;
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &flag);
    CHECK(flag);
    CHECK_CLASS(MPI_Wait(&stale, &status), MPI_ERR_REQUEST);

    MPI_Irecv(pair, 1, MPI_INT, 0, 0, copy, &request);
    CHECK_CLASS(MPI_Wait(&request, &status), MPI_ERR_TRUNCATE);
    pair[0] = pair[1] = -1;
    MPI_Irecv(pair, 2, MPI_INT, 0, 0, copy, &request);
    MPI_Comm_free(&copy);
    CHECK_EQ(MPI_Wait(&request, &status), MPI_SUCCESS);
    MPI_Test_cancelled(&status, &flag);
    CHECK(!flag);
    CHECK_INTS(pair, round, 7);
  }
}

CASE(bad_arguments_after_a_long_run, "3.2.3", RANKS(2), PROMISE) {
  int value = 0;
  MPI_Request request;
  return_errors();
  for (int i = 0; i < 10; ++i) {
    MPI_Irecv(&value, 1, MPI_INT, left, 0, WORLD, &request);
    send_int(i, right, 0, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  const struct {
    void* buffer;
    MPI_Datatype type;
    MPI_Comm comm;
    int count, rank, tag, error;
  } calls[] = {{NULL, MPI_INT, WORLD, 1, left, 0, MPI_ERR_BUFFER},
               {&value, MPI_DATATYPE_NULL, WORLD, 1, left, 0, MPI_ERR_TYPE},
               {&value, MPI_INT, MPI_COMM_NULL, 1, left, 0, MPI_ERR_COMM},
               {&value, MPI_INT, WORLD, -1, left, 0, MPI_ERR_COUNT},
               {&value, MPI_INT, WORLD, 1, ranks, 0, MPI_ERR_RANK},
               {&value, MPI_INT, WORLD, 1, -77, 0, MPI_ERR_RANK},
               {&value, MPI_INT, WORLD, 1, left, -77, MPI_ERR_TAG}};
  for (int i = 0; i < LENGTH(calls); ++i) {
    context("call %d", i);
#define ARGUMENTS \
  calls[i].buffer, calls[i].count, calls[i].type, calls[i].rank, calls[i].tag, calls[i].comm
    CHECK_CLASS(MPI_Send(ARGUMENTS), calls[i].error);
    CHECK_CLASS(MPI_Isend(ARGUMENTS, &request), calls[i].error);
    CHECK_CLASS(MPI_Irecv(ARGUMENTS, &request), calls[i].error);
  }
  CHECK_CLASS(MPI_Isend(&value, 1, MPI_INT, right, 0, WORLD, NULL), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Irecv(&value, 1, MPI_INT, left, 0, WORLD, NULL), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Bcast(&value, 0, MPI_INT, ranks, WORLD), MPI_ERR_ROOT);
  CHECK_CLASS(MPI_Alltoall(&value, 0, MPI_INT, &value, 0, MPI_INT, MPI_COMM_NULL), MPI_ERR_COMM);
  send_int(99, right, 0, WORLD);
  CHECK_EQ(receive_int(left, MPI_ANY_TAG, WORLD), 99);
}
