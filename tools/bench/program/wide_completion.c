// The wide suite: the calls that complete requests, over `count` of them.

#include "wide.h"

enum { wait_all, wait_any, wait_some, test_all, test_any, test_some, probe_any };

// Returns how many requests it has completed.
static int complete(int how, int count, MPI_Request* requests, int* indices) {
  int done = 0;
  if (how == wait_all) MPI_Waitall(done = count, requests, NO_STATUSES);
  if (how == wait_any) done = MPI_Waitany(count, requests, indices, NO_STATUS) == MPI_SUCCESS;
  if (how == wait_some) MPI_Waitsome(count, requests, &done, indices, NO_STATUSES);
  if (how == test_all) MPI_Testall(count, requests, &done, NO_STATUSES);
  if (how == test_any) MPI_Testany(count, requests, indices, &done, NO_STATUS);
  if (how == test_some) MPI_Testsome(count, requests, &done, indices, NO_STATUSES);
  if (how == probe_any) MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &done, NO_STATUS);
  return how == test_all ? done * count : done;
}

static void post_all(const struct run* run, MPI_Request* requests) {
  for (int i = 0; i < run->count; ++i) {
    MPI_Irecv(run->in + (size_t)i * run->length, run->length, MPI_DOUBLE, other(run), i, WORLD,
              &requests[i]);
  }
}

static void send_all(const struct run* run) {
  produce(run->out, (size_t)run->count * run->length);
  for (int i = 0; i < run->count; ++i)
    MPI_Send(run->out + (size_t)i * run->length, run->length, MPI_DOUBLE, other(run), i, WORLD);
}

static void arriving(const struct run* run, long steps) {
  MPI_Request requests[run->count];
  int indices[run->count];
  EACH_STEP {
    if (run->rank == 1) post_all(run, requests);
    MPI_Barrier(WORLD);
    if (run->rank == 0) send_all(run);
    for (int left = run->rank * run->count; left > 0;)
      left -= complete(run->variant, run->count, requests, indices);
    if (run->rank == 1) consume(run->in, (size_t)run->count * run->length);
  }
  if (run->rank == 1) expect(run, run->in, 0, 0, (size_t)run->count * run->length);
}

// Nothing comes while the clock runs.
static void idle(const struct run* run, long steps) {
  MPI_Request requests[run->count];
  int indices[run->count];
  post_all(run, requests);
  EACH_STEP {
    if (run->count == 1 && run->variant == test_any) {
      MPI_Test(requests, indices, NO_STATUS);
      check(indices[0], 0);
    } else {
      check(complete(run->variant, run->count, requests, indices), 0);
    }
  }
  MPI_Barrier(WORLD);
  send_all(run);
  MPI_Waitall(run->count, requests, NO_STATUSES);
  expect(run, run->in, other(run), 0, (size_t)run->count * run->length);
}

static void cancelled(const struct run* run, long steps) {
  MPI_Request requests[run->count];
  MPI_Status statuses[run->count];
  int flag = 0;
  EACH_STEP {
    post_all(run, requests);
    for (int i = 0; i < run->count; ++i) MPI_Cancel(&requests[i]);
    MPI_Waitall(run->count, requests, statuses);
  }
  MPI_Test_cancelled(&statuses[0], &flag);
  check(flag, 1);
}

const struct kernel completion_kernels[] = {
    SHAPE("completion-waitall", arriving, wait_all),
    SHAPE("completion-waitany", arriving, wait_any),
    SHAPE("completion-waitsome", arriving, wait_some),
    SHAPE("completion-testall", arriving, test_all),
    SHAPE("completion-testany", arriving, test_any),
    SHAPE("completion-testsome", arriving, test_some),
    SHAPE("completion-idle-test", idle, test_any),
    SHAPE("completion-idle-testall", idle, test_all),
    SHAPE("completion-idle-testany", idle, test_any),
    SHAPE("completion-idle-testsome", idle, test_some),
    SHAPE("completion-cancel", cancelled, 0),
    SHAPE("probes-idle", idle, probe_any),
    {NULL},
};
