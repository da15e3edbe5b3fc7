// Which message meets which receive.
#include "harness/case.h"

static int mixed_size(int index) { return message_sizes[index * 7 % (MESSAGE_SIZES - 2)]; }

CASE(order_across_sizes, "3.5", RANKS(2, 4)) {
  enum { MESSAGES = 48 };
  if (me != 0) {
    char* out[MESSAGES];
    MPI_Request sends[MESSAGES];
    for (int i = 0; i < MESSAGES; ++i) {
      out[i] = patterned(mixed_size(i), me * 100 + i);
      (i % 5 ? MPI_Isend : MPI_Issend)(out[i], mixed_size(i), MPI_BYTE, 0, i % 3, WORLD, &sends[i]);
    }
    MPI_Waitall(MESSAGES, sends, MPI_STATUSES_IGNORE);
    for (int i = 0; i < MESSAGES; ++i) RELEASE(out[i]);
    return;
  }
  int next[4] = {0};
  char* in = blank(LARGE);
  for (int n = 0; n < MESSAGES * (ranks - 1); ++n) {
    MPI_Status status;
    MPI_Recv(in, LARGE, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    const int source = status.MPI_SOURCE;
    CHECK(source > 0 && source < ranks);
    const int i = next[source]++;
    CHECK_STATUS(status, source, i % 3, mixed_size(i));
    CHECK_PATTERN(in, mixed_size(i), source * 100 + i);
  }
  RELEASE(in);
}

CASE(order_of_a_long_stream, "3.5", RANKS(2)) {
  for (int i = 0; i < SIZED(50000, 5000); ++i) {
    if (me == 0) {
      send_int(i, 1, 0, WORLD);
    } else {
      CHECK_EQ(receive_int(0, 0, WORLD), i);
    }
  }
}

CASE(order_of_posted_wildcards, "3.7.4", RANKS(2)) {
  enum { RECEIVES = 64 };
  int values[RECEIVES];
  MPI_Request requests[RECEIVES];
  for (int i = 0; i < RECEIVES; ++i) {
    const int kind = (i * 5 + i / 4) % 4;
    MPI_Irecv(&values[i], 1, MPI_INT, kind & 1 ? MPI_ANY_SOURCE : left, kind & 2 ? MPI_ANY_TAG : 6,
              WORLD, &requests[i]);
  }
  MPI_Barrier(WORLD);
  for (int i = 0; i < RECEIVES; ++i) send_int(i, right, 6, WORLD);
  MPI_Waitall(RECEIVES, requests, MPI_STATUSES_IGNORE);
  for (int i = 0; i < RECEIVES; ++i) CHECK_EQ(values[i], i);
}

CASE(order_of_waiting_messages, "3.5", RANKS(2)) {
  const int values[] = {0, 1, 2, 3, 4, 5}, tags[] = {7, 8, 7, 9, 8, 10};
  MPI_Request sends[6];
  for (int i = 0; i < 6; ++i) MPI_Isend(&values[i], 1, MPI_INT, right, tags[i], WORLD, &sends[i]);
  CHECK_EQ(receive_int(left, 10, WORLD), 5);
  CHECK_EQ(receive_int(MPI_ANY_SOURCE, 8, WORLD), 1);
  CHECK_EQ(receive_int(left, MPI_ANY_TAG, WORLD), 0);
  CHECK_EQ(receive_int(left, 8, WORLD), 4);
  CHECK_EQ(receive_int(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD), 2);
  CHECK_EQ(receive_int(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD), 3);
  MPI_Waitall(6, sends, MPI_STATUSES_IGNORE);
}

CASE(deep_queues, "3.7.4", RANKS(2)) {
  enum { DEPTH = 3000 };
  static int in[DEPTH], out[DEPTH];
  static MPI_Request requests[DEPTH];
  for (int i = 0; i < DEPTH; ++i)
    MPI_Irecv(&in[i], 1, MPI_INT, i % 2 ? left : MPI_ANY_SOURCE, i, WORLD, &requests[i]);
  for (int i = DEPTH - 1; i >= 0; --i) send_int(i * 3, right, i, WORLD);
  MPI_Waitall(DEPTH, requests, MPI_STATUSES_IGNORE);
  for (int i = 0; i < DEPTH; ++i) {
    CHECK_EQ(in[i], i * 3);
    out[i] = i * 5;
    MPI_Isend(&out[i], 1, MPI_INT, right, i, WORLD, &requests[i]);
  }
  for (int i = DEPTH - 1; i >= 0; --i) CHECK_EQ(receive_int(left, i, WORLD), i * 5);
  MPI_Waitall(DEPTH, requests, MPI_STATUSES_IGNORE);
}

CASE(communicators_keep_apart, "3.2.3", RANKS(3)) {
  MPI_Comm other = duplicate(WORLD);
  MPI_Request request;
  int value = -1, done = -1;
  MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
  int token = me;
  MPI_Sendrecv_replace(&token, 1, MPI_INT, right, 0, left, 0, other, MPI_STATUS_IGNORE);
  CHECK_EQ(token, left);
  CHECK_EQ(sum_over(WORLD, 1), ranks);
  MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  CHECK(!done);
  MPI_Barrier(WORLD);
  send_int(me + 10, right, 0, WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_EQ(value, left + 10);
  MPI_Comm_free(&other);
}

CASE(largest_tag, "3.2.3", RANKS(2)) {
  int* bound = NULL;
  int found = 0;
  MPI_Status status;
  MPI_Comm_get_attr(WORLD, MPI_TAG_UB, &bound, &found);
  CHECK(found && *bound >= 32767);
  MPI_Sendrecv(NULL, 0, MPI_INT, right, *bound, NULL, 0, MPI_INT, left, MPI_ANY_TAG, WORLD,
               &status);
  CHECK_STATUS(status, left, *bound, 0);
}

CASE(everyone_to_everyone, "3.7.2", RANKS(9)) {
  enum { BYTES = 70001 };
  char* in = blank((size_t)ranks * BYTES);
  char* out = blank((size_t)ranks * BYTES);
  MPI_Request requests[2][9];
  for (int peer = 0; peer < ranks; ++peer) {
    char* part = out + (size_t)peer * BYTES;
    fill(part, BYTES, me * 10 + peer);
    MPI_Isend(part, BYTES, MPI_BYTE, peer, 0, WORLD, &requests[0][peer]);
    MPI_Irecv(in + (size_t)peer * BYTES, BYTES, MPI_BYTE, peer, 0, WORLD, &requests[1][peer]);
  }
  for (int i = 0; i < 2; ++i) MPI_Waitall(ranks, requests[i], MPI_STATUSES_IGNORE);
  for (int peer = 0; peer < ranks; ++peer)
    CHECK_PATTERN(in + (size_t)peer * BYTES, BYTES, peer * 10 + me);
  RELEASE(in);
  RELEASE(out);
}

CASE(synchronous_send_awaits_its_receive, "3.4", RANKS(1, 2)) {
  MPI_Request request;
  int done = 0;
  MPI_Issend(&me, 1, MPI_INT, right, 0, WORLD, &request);
  MPI_Probe(left, 0, WORLD, MPI_STATUS_IGNORE);
  MPI_Barrier(WORLD);
  for (int i = 0; i < 20 && !done; ++i) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  CHECK(!done);
  MPI_Barrier(WORLD);
  CHECK_EQ(receive_int(left, 0, WORLD), left);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

CASE(probe, "3.8.1", RANKS(1, 2)) {
  char* out = patterned(LARGE, me);
  char* in = blank(LARGE);
  MPI_Request sends[2];
  MPI_Status status;
  int found = -1;
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, &status);
  CHECK_EQ(found, 0);
  MPI_Barrier(WORLD);
  MPI_Isend(out, LARGE, MPI_BYTE, right, 1, WORLD, &sends[0]);
  MPI_Isend(out, 3, MPI_BYTE, right, 2, WORLD, &sends[1]);
  while (!found) MPI_Iprobe(left, 2, WORLD, &found, &status);
  CHECK_STATUS(status, left, 2, 3);
  for (int again = 0; again < 2; ++again) {
    MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    CHECK_STATUS(status, left, 1, LARGE);
  }
  MPI_Recv(in, LARGE, MPI_BYTE, left, 1, WORLD, MPI_STATUS_IGNORE);
  MPI_Recv(in, 3, MPI_BYTE, left, 2, WORLD, MPI_STATUS_IGNORE);
  CHECK_PATTERN(in, LARGE, left);
  MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
  RELEASE(in);
  RELEASE(out);
}

CASE(null_process, "3.10", RANKS(1)) {
  int value = 5, found = 0;
  MPI_Status status;
  MPI_Request request;
  MPI_Message message;
  MPI_Ssend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
  MPI_Bsend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
  MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status);
  CHECK_STATUS(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
  MPI_Sendrecv_replace(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_PROC_NULL, 0, WORLD, &status);
  CHECK_STATUS(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
  MPI_Irecv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
  MPI_Wait(&request, &status);
  CHECK_STATUS(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
  MPI_Iprobe(MPI_PROC_NULL, 0, WORLD, &found, &status);
  CHECK(found);
  CHECK_STATUS(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
  MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, &status);
  CHECK(message == MPI_MESSAGE_NO_PROC);
  MPI_Mrecv(&value, 1, MPI_INT, &message, &status);
  CHECK(message == MPI_MESSAGE_NULL);
  CHECK_STATUS(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
  CHECK_EQ(value, 5);
}

static void truncate_message(int bytes, int room, bool posted_first) {
  context("%d bytes into %d, %s", bytes, room, posted_first ? "posted" : "unexpected");
  char* buffer = me == 0 ? patterned(bytes, 1) : blank(bytes);
  if (me == 0) {
    MPI_Barrier(WORLD);
    CHECK_EQ(MPI_Send(buffer, bytes, MPI_BYTE, 1, 0, WORLD), MPI_SUCCESS);
    send_int(bytes, 1, 0, WORLD);
  } else {
    MPI_Request request;
    if (posted_first) MPI_Irecv(buffer, room, MPI_BYTE, 0, 0, WORLD, &request);
    MPI_Barrier(WORLD);
    if (posted_first) {
      CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    } else {
      MPI_Probe(0, 0, WORLD, MPI_STATUS_IGNORE);
      CHECK_CLASS(MPI_Recv(buffer, room, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE),
                  MPI_ERR_TRUNCATE);
    }
    CHECK_UNTOUCHED(buffer + room, bytes - room);
    CHECK_EQ(receive_int(0, 0, WORLD), bytes);
  }
  RELEASE(buffer);
}

CASE(truncation, "3.2.4", RANKS(2)) {
  return_errors();
  truncate_message(40, 39, true);
  truncate_message(40, 39, false);
}

CASE(truncation_harms_nothing, "3.2.4", RANKS(2), PROMISE) {
  return_errors();
  for (int i = 1; i < MESSAGE_SIZES; ++i) {
    for (int posted_first = 0; posted_first < 2; ++posted_first) {
      truncate_message(message_sizes[i], 0, posted_first);
      truncate_message(message_sizes[i], message_sizes[i] / 3, posted_first);
      truncate_message(message_sizes[i], message_sizes[i] - 1, posted_first);
    }
  }
}
