// Completing, cancelling and freeing requests.
#include "harness/case.h"

// Five slots: null, three receives with tags 1 to 3, and an inactive persistent request.
enum { SLOTS = 5 };
static MPI_Request requests[SLOTS];
static int values[SLOTS];

static void post_receives(void) {
  requests[0] = MPI_REQUEST_NULL;
  for (int tag = 1; tag <= 3; ++tag) {
    values[tag] = -1;
    MPI_Irecv(&values[tag], 1, MPI_INT, left, tag, WORLD, &requests[tag]);
  }
  MPI_Recv_init(&values[4], 1, MPI_INT, left, 4, WORLD, &requests[4]);
}

static void deliver(int tag) {
  MPI_Barrier(WORLD);
  send_int(tag * 11, right, tag, WORLD);
}

static void check_delivered(int tag, MPI_Status status) {
  CHECK_STATUS(status, left, tag, sizeof(int));
  CHECK_EQ(values[tag], tag * 11LL);
}

static void check_empty(MPI_Status status) {
  int cancelled = -1;
  CHECK_STATUS(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
  MPI_Test_cancelled(&status, &cancelled);
  CHECK_EQ(cancelled, 0);
}

static void check_only_the_persistent_remains(void) {
  for (int i = 0; i < 4; ++i) CHECK(requests[i] == MPI_REQUEST_NULL);
  CHECK(requests[4] != MPI_REQUEST_NULL);
  MPI_Request_free(&requests[4]);
}

CASE(wait_and_test, "3.7.3", RANKS(2)) {
  MPI_Status status;
  int done = -1;
  post_receives();
  for (int tag = 1; tag <= 3; ++tag) {
    MPI_Test(&requests[tag], &done, &status);
    CHECK_EQ(done, 0);
    deliver(tag);
    status.MPI_ERROR = 4242;
    while (!done) MPI_Test(&requests[tag], &done, &status);
    check_delivered(tag, status);
    CHECK_EQ(status.MPI_ERROR, 4242);
  }
  for (int idle = 0; idle < SLOTS; idle += 4) {
    MPI_Status waited = status, tested = status;
    MPI_Wait(&requests[idle], &waited);
    check_empty(waited);
    MPI_Test(&requests[idle], &done, &tested);
    CHECK(done);
    check_empty(tested);
  }
  check_only_the_persistent_remains();
}

CASE(complete_any, "3.7.5", RANKS(2)) {
  MPI_Status status;
  int done = -1, index = -1;
  post_receives();
  for (int tag = 3; tag >= 1; --tag) {
    MPI_Testany(SLOTS, requests, &index, &done, &status);
    CHECK(!done && index == MPI_UNDEFINED);
    deliver(tag);
    if (tag == 2) {
      while (!done) MPI_Testany(SLOTS, requests, &index, &done, &status);
    } else {
      MPI_Waitany(SLOTS, requests, &index, &status);
    }
    CHECK_EQ(index, tag);
    check_delivered(tag, status);
  }
  MPI_Waitany(SLOTS, requests, &index, &status);
  CHECK_EQ(index, MPI_UNDEFINED);
  check_empty(status);
  MPI_Testany(SLOTS, requests, &index, &done, &status);
  CHECK(done && index == MPI_UNDEFINED);
  MPI_Waitany(0, requests, &index, MPI_STATUS_IGNORE);
  CHECK_EQ(index, MPI_UNDEFINED);
  check_only_the_persistent_remains();
}

CASE(complete_some, "3.7.5", RANKS(2)) {
  MPI_Status statuses[SLOTS];
  int count = -1, indices[SLOTS];
  post_receives();
  MPI_Testsome(SLOTS, requests, &count, indices, statuses);
  CHECK_EQ(count, 0);
  deliver(2);
  while (count == 0) MPI_Testsome(SLOTS, requests, &count, indices, statuses);
  CHECK(count == 1 && indices[0] == 2);
  check_delivered(2, statuses[0]);
  deliver(3);
  deliver(1);
  for (int done = 0; done < 2; done += count) {
    MPI_Waitsome(SLOTS, requests, &count, indices, statuses);
    CHECK(count >= 1 && done + count <= 2);
    for (int i = 0; i < count; ++i) check_delivered(indices[i], statuses[i]);
  }
  MPI_Waitsome(SLOTS, requests, &count, indices, MPI_STATUSES_IGNORE);
  CHECK_EQ(count, MPI_UNDEFINED);
  MPI_Testsome(SLOTS, requests, &count, indices, MPI_STATUSES_IGNORE);
  CHECK_EQ(count, MPI_UNDEFINED);
  check_only_the_persistent_remains();
}

CASE(complete_all, "3.7.5", RANKS(2)) {
  for (int testing = 0; testing < 2; ++testing) {
    MPI_Status statuses[SLOTS];
    int done = -1;
    memset(statuses, 1, sizeof statuses);
    post_receives();
    deliver(1);
    deliver(3);
    MPI_Barrier(WORLD);
    MPI_Testall(SLOTS, requests, &done, statuses);
    CHECK_EQ(done, 0);
    CHECK(requests[1] != MPI_REQUEST_NULL && requests[3] != MPI_REQUEST_NULL);
    deliver(2);
    if (testing) {
      while (!done) MPI_Testall(SLOTS, requests, &done, statuses);
    } else {
      MPI_Waitall(SLOTS, requests, statuses);
    }
    for (int tag = 1; tag <= 3; ++tag) check_delivered(tag, statuses[tag]);
    check_empty(statuses[0]);
    check_empty(statuses[4]);
    check_only_the_persistent_remains();
  }
}

CASE(errors_in_statuses, "3.7.5", RANKS(2)) {
  const int pair[2] = {1, 2};
  MPI_Status statuses[2];
  return_errors();
  for (int i = 0; i < 2; ++i) MPI_Irecv(&values[i], 1, MPI_INT, left, i, WORLD, &requests[i]);
  MPI_Send(pair, 1, MPI_INT, right, 0, WORLD);
  MPI_Send(pair, 2, MPI_INT, right, 1, WORLD);
  memset(statuses, 1, sizeof statuses);
  CHECK_CLASS(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
  CHECK(statuses[0].MPI_ERROR == MPI_SUCCESS || statuses[0].MPI_ERROR == MPI_ERR_PENDING);
  CHECK_CLASS(statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  CHECK_EQ(values[0], 1);
}

CASE(status_of_one_request, "3.7.6", RANKS(2)) {
  MPI_Status status;
  int done = -1;
  post_receives();
  for (int tag = 1; tag <= 3; ++tag) {
    MPI_Request_get_status(requests[tag], &done, &status);
    CHECK_EQ(done, 0);
    deliver(tag);
    while (!done) MPI_Request_get_status(requests[tag], &done, &status);
    check_delivered(tag, status);
    MPI_Wait(&requests[tag], &status);
    check_delivered(tag, status);
  }
  MPI_Request_get_status(MPI_REQUEST_NULL, &done, &status);
  CHECK(done);
  check_empty(status);
  check_only_the_persistent_remains();
}

#if HAVE_MPI_Request_get_status_all
CASE(status_of_many_requests, "3.7.6", RANKS(2)) {
  MPI_Status statuses[SLOTS];
  int done = 0, count = -1, indices[SLOTS];
  post_receives();
  MPI_Request_get_status_some(SLOTS, requests, &count, indices, statuses);
  CHECK_EQ(count, 0);
  deliver(2);
  while (!done) MPI_Request_get_status_any(SLOTS, requests, indices, &done, statuses);
  CHECK_EQ(indices[0], 2);
  check_delivered(2, statuses[0]);
  MPI_Request_get_status_some(SLOTS, requests, &count, indices, statuses);
  CHECK(count == 1 && indices[0] == 2);
  MPI_Request_get_status_all(SLOTS, requests, &done, statuses);
  CHECK_EQ(done, 0);
  deliver(1);
  deliver(3);
  while (!done) MPI_Request_get_status_all(SLOTS, requests, &done, statuses);
  for (int tag = 1; tag <= 3; ++tag) check_delivered(tag, statuses[tag]);
  MPI_Waitall(SLOTS, requests, MPI_STATUSES_IGNORE);
  check_only_the_persistent_remains();
}

CASE(status_fields, "3.2.5", RANKS(1)) {
  MPI_Status status;
  int fields[3];
  MPI_Status_set_source(&status, 3);
  MPI_Status_set_tag(&status, 4);
  MPI_Status_set_error(&status, MPI_ERR_TAG);
  CHECK(status.MPI_SOURCE == 3 && status.MPI_TAG == 4 && status.MPI_ERROR == MPI_ERR_TAG);
  MPI_Status_get_source(&status, &fields[0]);
  MPI_Status_get_tag(&status, &fields[1]);
  MPI_Status_get_error(&status, &fields[2]);
  CHECK_INTS(fields, 3, 4, MPI_ERR_TAG);
}
#endif

CASE(freed_send_still_arrives, "3.7.3", RANKS(2)) {
  char* out = patterned(LARGE, me);
  char* in = blank(LARGE);
  MPI_Request request;
  MPI_Isend(out, LARGE, MPI_BYTE, right, 0, WORLD, &request);
  MPI_Request_free(&request);
  CHECK(request == MPI_REQUEST_NULL);
  MPI_Recv(in, LARGE, MPI_BYTE, left, 0, WORLD, MPI_STATUS_IGNORE);
  CHECK_PATTERN(in, LARGE, left);
  MPI_Barrier(WORLD);
  RELEASE(in);
  RELEASE(out);
}

static bool cancel(MPI_Request* request) {
  MPI_Status status;
  int cancelled = -1;
  MPI_Cancel(request);
  MPI_Wait(request, &status);
  MPI_Test_cancelled(&status, &cancelled);
  return cancelled;
}

CASE(cancel_receive, "3.8.4", RANKS(2)) {
  MPI_Status status;
  int cancelled = -1;
  post_receives();
  CHECK(cancel(&requests[2]));
  MPI_Irecv(&values[2], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[2]);
  CHECK(cancel(&requests[2]));
  MPI_Start(&requests[4]);
  CHECK(cancel(&requests[4]));
  MPI_Start(&requests[4]);
  for (int tag = 4; tag >= 3; --tag) deliver(tag);
  MPI_Wait(&requests[4], &status);
  MPI_Test_cancelled(&status, &cancelled);
  CHECK_EQ(cancelled, 0);
  check_delivered(4, status);
  deliver(1);
  MPI_Request unmatched;
  MPI_Barrier(WORLD);
  MPI_Isend(&(int){22}, 1, MPI_INT, right, 2, WORLD, &unmatched);
  CHECK_EQ(receive_int(left, MPI_ANY_TAG, WORLD), 22);
  MPI_Wait(&unmatched, MPI_STATUS_IGNORE);
  CHECK_EQ(values[2], -1);
  CHECK(!cancel(&requests[1]) && !cancel(&requests[3]));
  CHECK(values[1] == 11 && values[3] == 33);
  check_only_the_persistent_remains();
}

// Either outcome is allowed, as long as the two sides agree on it.
CASE(cancel_send, "3.8.4", RANKS(2)) {
  int value = 8;
  if (me == 0) {
    MPI_Isend(&value, 1, MPI_INT, 1, 1, WORLD, &requests[0]);
    send_int(cancel(&requests[0]), 1, 2, WORLD);
    send_int(9, 1, 1, WORLD);
  } else {
    if (!receive_int(0, 2, WORLD)) CHECK_EQ(receive_int(0, 1, WORLD), 8);
    CHECK_EQ(receive_int(0, 1, WORLD), 9);
  }
}

CASE(buffer_space_is_reused, "3.6", RANKS(2)) {
  enum { BYTES = 100000, MESSAGES = 3 };
  int room = MESSAGES * (BYTES + MPI_BSEND_OVERHEAD);
  void* buffer = blank(room);
  char* data = blank(BYTES);
  MPI_Buffer_attach(buffer, room);
  for (int round = 0; round < 5; ++round) {
    for (int i = 0; i < MESSAGES; ++i) {
      fill(data, BYTES, round + i);
      MPI_Bsend(data, BYTES, MPI_BYTE, right, 0, WORLD);
    }
    for (int i = 0; i < MESSAGES; ++i) {
      MPI_Recv(data, BYTES, MPI_BYTE, left, 0, WORLD, MPI_STATUS_IGNORE);
      CHECK_PATTERN(data, BYTES, round + i);
    }
    MPI_Barrier(WORLD);
  }
  MPI_Buffer_detach(&buffer, &room);
  RELEASE(buffer);
  RELEASE(data);
}

CASE(buffer_overflow, "3.6", RANKS(2)) {
  int room = 1000 + MPI_BSEND_OVERHEAD;
  void* buffer = blank(room);
  char* data = blank(LARGE);
  return_errors();
  MPI_Buffer_attach(buffer, room);
  CHECK_CLASS(MPI_Bsend(data, LARGE, MPI_BYTE, right, 0, WORLD), MPI_ERR_BUFFER);
  MPI_Buffer_detach(&buffer, &room);
  RELEASE(buffer);
  RELEASE(data);
}

typedef struct {
  int queries, frees, cancels, complete_at_cancel, error;
} Task;

static int query_task(void* state, MPI_Status* status) {
  Task* task = state;
  ++task->queries;
  status->MPI_SOURCE = 12;
  status->MPI_TAG = 13;
  MPI_Status_set_elements(status, MPI_INT, 14);
  MPI_Status_set_cancelled(status, task->cancels > 0);
  return MPI_SUCCESS;
}

static int free_task(void* state) {
  Task* task = state;
  ++task->frees;
  return task->error;
}

static int cancel_task(void* state, int complete) {
  Task* task = state;
  ++task->cancels;
  task->complete_at_cancel = complete;
  return MPI_SUCCESS;
}

CASE(generalized_request, "13.2", RANKS(1)) {
  Task task = {0};
  MPI_Request request;
  MPI_Status status;
  int flag = -1;
  MPI_Grequest_start(query_task, free_task, cancel_task, &task, &request);
  MPI_Test(&request, &flag, &status);
  CHECK(!flag && task.queries == 0);
  MPI_Cancel(&request);
  CHECK(task.cancels == 1 && !task.complete_at_cancel);
  MPI_Grequest_complete(request);
  CHECK_EQ(task.frees, 0);
  MPI_Wait(&request, &status);
  CHECK(task.queries == 1 && task.frees == 1 && request == MPI_REQUEST_NULL);
  CHECK_STATUS(status, 12, 13, 14 * sizeof(int));
  MPI_Test_cancelled(&status, &flag);
  CHECK(flag);
}

CASE(generalized_request_freed_early, "13.2", RANKS(1)) {
  Task task = {0};
  MPI_Request request;
  MPI_Grequest_start(query_task, free_task, cancel_task, &task, &request);
  MPI_Request kept = request;
  MPI_Request_free(&request);
  CHECK_EQ(task.frees, 0);
  MPI_Grequest_complete(kept);
  CHECK(task.frees == 1 && task.queries == 0);
}

CASE(generalized_request_error, "13.2", RANKS(1)) {
  Task task = {.error = MPI_ERR_OTHER};
  MPI_Request request;
  return_errors();
  MPI_Grequest_start(query_task, free_task, cancel_task, &task, &request);
  MPI_Grequest_complete(request);
  CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_OTHER);
}

CASE(send_to_self_is_cancelled_at_once, "3.8.4", RANKS(1), PROMISE) {
  MPI_Request request;
  MPI_Status status;
  int done = 0, cancelled = 0;
  MPI_Issend(NULL, 0, MPI_BYTE, 0, 5, MPI_COMM_SELF, &request);
  MPI_Probe(0, 5, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  MPI_Cancel(&request);
  MPI_Request_get_status(request, &done, &status);
  CHECK(done);
  MPI_Test_cancelled(&status, &cancelled);
  CHECK(cancelled);
  MPI_Request_free(&request);
}
