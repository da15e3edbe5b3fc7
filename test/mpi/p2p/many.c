// Very many messages under way at once: none is taken for another, and none costs more for it.
#include "harness/case.h"
#include "harness/scaling.h"

enum { TWINS = SIZED(700, 280), MOST = SIZED(60000, 1000) };
static MPI_Request requests[MOST];
static MPI_Message messages[TWINS];
static int values[MOST];

static bool is_done(MPI_Request request) {
  int done = 0;
  MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
  return done;
}

static bool was_cancelled(MPI_Request* request) {
  MPI_Status status;
  int cancelled = -1;
  MPI_Wait(request, &status);
  MPI_Test_cancelled(&status, &cancelled);
  return cancelled;
}

CASE(many_twins_keep_their_payloads, "3.8.3", RANKS(2)) {
  enum { BYTES = 70000 };
  char* data = blank(me == 0 ? (size_t)TWINS * BYTES : BYTES);
  for (int i = 0; i < TWINS; ++i) {
    if (me == 1) MPI_Mprobe(0, 7, WORLD, &messages[i], MPI_STATUS_IGNORE);
    if (me == 1) continue;
    fill(data + (size_t)i * BYTES, BYTES, i);
    memcpy(data + (size_t)i * BYTES, &i, sizeof i);
    MPI_Isend(data + (size_t)i * BYTES, BYTES, MPI_BYTE, 1, 7, WORLD, &requests[i]);
  }
  for (int i = TWINS - 1; i >= 0 && me == 1; --i) {
    MPI_Mrecv(data, BYTES, MPI_BYTE, &messages[i], MPI_STATUS_IGNORE);
    CHECK_BYTES(data, &i, sizeof i);
  }
  if (me == 0) MPI_Waitall(TWINS, requests, MPI_STATUSES_IGNORE);
  RELEASE(data);
}

CASE(many_twins_complete_their_own_sends, "3.8.3", RANKS(2), PROMISE) {
  for (int i = 0; i < TWINS; ++i) {
    values[i] = i;
    if (me == 0) MPI_Issend(&values[i], 1, MPI_INT, 1, 7, WORLD, &requests[i]);
    if (me == 1) MPI_Mprobe(0, 7, WORLD, &messages[i], MPI_STATUS_IGNORE);
  }
  for (int i = TWINS - 1, got = -1; i >= 0; --i) {
    if (me == 1) {
      MPI_Mrecv(&got, 1, MPI_INT, &messages[i], MPI_STATUS_IGNORE);
      CHECK_EQ(got, i);
    } else {
      MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
      CHECK(i == 0 || !is_done(requests[i - 1]));
    }
    MPI_Barrier(WORLD);
  }
}

// Whatever stands in for a message, it leaves the rest of a longer buffer alone.
CASE(many_synchronous_sends_fit_any_buffer, "3.4", RANKS(2)) {
  enum { ROOM = 64 };
  char* data = blank(ROOM * 3);
  for (int i = 0; i < 3 && me == 1; ++i) {
    MPI_Irecv(data + i * ROOM, i == 2 ? 3 : ROOM, MPI_BYTE, 0, 1, WORLD, &requests[i]);
  }
  MPI_Barrier(WORLD);
  if (me == 0) {
    fill(data, 3, 5);
    for (int i = 0; i < TWINS; ++i) MPI_Issend(NULL, 0, MPI_BYTE, 1, 2, WORLD, &requests[i]);
    for (int i = 0; i < 3; ++i) MPI_Ssend(data, i == 0 ? 0 : 3, MPI_BYTE, 1, 1, WORLD);
    MPI_Waitall(TWINS, requests, MPI_STATUSES_IGNORE);
  } else {
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    CHECK_UNTOUCHED(data, ROOM);
    for (int i = 1; i < 3; ++i) {
      CHECK_PATTERN(data + i * ROOM, 3, 5);
      CHECK_UNTOUCHED(data + i * ROOM + 3, ROOM - 3);
    }
    for (int i = 0; i < TWINS; ++i) MPI_Recv(NULL, 0, MPI_BYTE, 0, 2, WORLD, MPI_STATUS_IGNORE);
  }
  RELEASE(data);
}

// Of sends with one envelope, every other one is cancelled, and just the rest arrive.
CASE(many_twins_are_cancelled_singly, "3.8.4", RANKS(2), PROMISE) {
  enum { LONG = 20000 };
  int* data = blank(sizeof(int) * (LONG + TWINS));
  for (int i = 0; i < TWINS && me == 0; ++i) {
    data[i] = i;
    if (i % 3 == 0) MPI_Isend(&data[i], LONG, MPI_INT, 1, 7, WORLD, &requests[i]);
    if (i % 3 != 0) MPI_Issend(&data[i], 1, MPI_INT, 1, 7, WORLD, &requests[i]);
  }
  MPI_Barrier(WORLD);
  for (int i = 1; i < TWINS && me == 0; i += 2) {
    MPI_Cancel(&requests[i]);
    values[i] = was_cancelled(&requests[i]);
    CHECK(values[i] || i % 3 == 0);  // A library may have buffered a standard send.
  }
  MPI_Bcast(values, TWINS, MPI_INT, 0, WORLD);
  for (int i = 0; i < TWINS && me == 1; ++i) {
    if (values[i]) continue;
    MPI_Recv(data, LONG, MPI_INT, 0, 7, WORLD, MPI_STATUS_IGNORE);
    CHECK_EQ(data[0], i);
  }
  if (me == 0) MPI_Waitall(TWINS, requests, MPI_STATUSES_IGNORE);
  RELEASE(data);
}

static void start_synchronous_sends(int count) {
  for (int i = 0; i < count && me == 0; ++i) {
    values[i] = i;
    MPI_Issend(&values[i], 1, MPI_INT, 1, i, WORLD, &requests[i]);
  }
  MPI_Barrier(WORLD);
}

static void cancel_last_first(int count) {
  start_synchronous_sends(count);
  for (int i = count - 1; i >= 0 && me == 0; --i) MPI_Cancel(&requests[i]);
  for (int i = 0; i < count && me == 0; ++i) CHECK(was_cancelled(&requests[i]));
}

// A send that has no credit takes a round trip more. So that few sends and many are of one kind,
// other messages use the credit up first.
static void receive_last_first(int count) {
  enum { fillers = 1500 };
  static char filler[4096];
  static MPI_Request filling[fillers];
  for (int i = 0; i < fillers && me == 0; ++i) {
    MPI_Isend(filler, sizeof filler, MPI_BYTE, 1, count, WORLD, &filling[i]);
  }
  start_synchronous_sends(count);
  for (int i = count - 1; i >= 0 && me == 1; --i) CHECK_EQ(receive_int(0, i, WORLD), i);
  for (int i = 0; i < fillers && me == 1; ++i) {
    MPI_Recv(filler, sizeof filler, MPI_BYTE, 0, count, WORLD, MPI_STATUS_IGNORE);
  }
  if (me == 0) MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
  if (me == 0) MPI_Waitall(fillers, filling, MPI_STATUSES_IGNORE);
}

static void post_last_first(int count) {
  for (int i = count - 1; i >= 0 && me == 1; --i) {
    MPI_Irecv(&values[i], 1, MPI_INT, 0, i, WORLD, &requests[i]);
  }
  MPI_Barrier(WORLD);
  for (int i = 0; i < count && me == 0; ++i) send_int(i, 1, i, WORLD);
  if (me == 1) MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
  for (int i = 0; i < count && me == 1; ++i) CHECK_EQ(values[i], i);
}

// A window that takes commands is such a listener too.
static void listen_on_communicators(int count) {
  MPI_Comm* comms = malloc(sizeof *comms * count);
  for (int i = 0; i < count; ++i) {
    comms[i] = duplicate(WORLD);
    MPI_Irecv(&values[i], 1, MPI_INT, MPI_ANY_SOURCE, 0, comms[i], &requests[i]);
  }
  for (int i = 0; i < count; ++i) {
    send_int(i, right, 0, comms[i]);
    MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    CHECK_EQ(values[i], i);
    MPI_Comm_free(&comms[i]);
  }
  free(comms);
}

// A quadratic search would cost a hundred times as much.
static void check_messages_cost(void (*work)(int), int count) {
  check_growth(work, count, 10, 40, 1);
}

CASE(many_cancels_cost_little, "3.8.4", RANKS(2), PROMISE) {
  check_messages_cost(cancel_last_first, SIZED(30000, 500));
}

CASE(many_synchronous_sends_cost_little, "3.4", RANKS(2), PROMISE) {
  check_messages_cost(receive_last_first, MOST);
}

CASE(many_posted_receives_cost_little, "3.5", RANKS(2), PROMISE) {
  check_messages_cost(post_last_first, MOST);
}

CASE(many_listeners_cost_little, "3.5", RANKS(2), PROMISE) {
  check_messages_cost(listen_on_communicators, SIZED(8000, 200));
}
