// Weft's promises about buffering, flow control and waiting.
#include <time.h>

#include "harness/case.h"
#include "harness/peak_memory.h"

static long peak_mib(void) { return peak_bytes() >> 20; }

static void send_numbered(int messages, int bytes) {
  char* data = blank(bytes);
  for (int i = 0; i < messages; ++i) {
    fill(data, bytes, i);
    MPI_Send(data, bytes, MPI_BYTE, right, 0, WORLD);
  }
  RELEASE(data);
}

static void receive_numbered(int messages, int bytes) {
  char* data = blank(bytes);
  for (int i = 0; i < messages; ++i) {
    MPI_Recv(data, bytes, MPI_BYTE, left, 0, WORLD, MPI_STATUS_IGNORE);
    CHECK_PATTERN(data, bytes, i);
  }
  RELEASE(data);
}

CASE(flood_is_slowed_down, "3.5", RANKS(2), PROMISE) {
  MPI_Barrier(WORLD);
  const long before = peak_mib();
  if (me == 0) {
    send_numbered(SIZED(1000000, 10000), 256);
  } else {
    int found = 0;
    for (const double start = MPI_Wtime(); MPI_Wtime() - start < 2 && !found;) {
      MPI_Iprobe(0, 1, WORLD, &found, MPI_STATUS_IGNORE);
    }
    CHECK(!found);
    receive_numbered(SIZED(1000000, 10000), 256);
  }
  context("grew by %ld MiB", peak_mib() - before);
  CHECK(peak_mib() - before <= 64);
}

// Rank 1 waits for rank 2, which needs nothing from the flood.
CASE(flood_waits_with_its_receiver, "3.5", RANKS(3), PROMISE) {
  MPI_Barrier(WORLD);
  const long before = peak_mib();
  if (me == 0) send_numbered(SIZED(30000, 1000), 8000);
  if (me == 2) sleep_ms(1500), send_int(5, 1, 1, WORLD);
  if (me == 1) {
    CHECK_EQ(receive_int(2, 1, WORLD), 5);
    receive_numbered(SIZED(30000, 1000), 8000);
  }
  context("grew by %ld MiB", peak_mib() - before);
  CHECK(peak_mib() - before <= 150);
}

// Here rank 2 waits for the flood to end, so it all has to be buffered.
CASE(flow_control_lets_a_chain_of_waits_through, "3.5", RANKS(3), PROMISE) {
  const double start = MPI_Wtime();
  if (me == 0) send_numbered(SIZED(40000, 1000), 8000), send_int(5, 2, 1, WORLD);
  if (me == 2) send_int(receive_int(MPI_ANY_SOURCE, 1, WORLD), 1, 1, WORLD);
  if (me == 1) {
    CHECK_EQ(receive_int(2, 1, WORLD), 5);
    // With no proof that it is needed, this much would be allowed only after 35 s.
    CHECK(MPI_Wtime() - start < 30);
    receive_numbered(SIZED(40000, 1000), 8000);
  }
}

// 200 MiB of credit would take 20 s to come by other means.
CASE(truncated_messages_return_their_credit, "3.2.4", RANKS(2), PROMISE) {
  enum { MESSAGES = SIZED(25000, 700), BYTES = 8000 };
  static char data[BYTES];
  const double start = MPI_Wtime();
  return_errors();
  for (int i = 0; i < MESSAGES; ++i) {
    if (me == 0) MPI_Send(data, BYTES, MPI_BYTE, 1, 0, WORLD);
    if (me == 0) continue;
    MPI_Request request;
    int code = MPI_Irecv(data, 100, MPI_BYTE, 0, 0, WORLD, &request);
    for (int done = 0; !done && code == MPI_SUCCESS;) {
      code = MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    CHECK_CLASS(code, MPI_ERR_TRUNCATE);
  }
  CHECK(MPI_Wtime() - start < 18);
}

CASE(sends_complete_while_receiver_is_away, "3.4", RANKS(2), PROMISE) {
  if (me == 0) {
    send_numbered(16, 65536);
    send_numbered(1000, 100);
    announce("sent");
  } else {
    await("sent");
    receive_numbered(16, 65536);
    receive_numbered(1000, 100);
  }
}

CASE(first_send_arrives_while_sender_computes, "3.5", RANKS(2), PROMISE) {
  if (me == 0) {
    send_numbered(1, 1000);
    await("received");
  } else {
    receive_numbered(1, 1000);
    announce("received");
  }
}

// Programs that ran on other libraries reuse such a buffer too early, and get away with it.
CASE(small_synchronous_send_takes_its_bytes_at_once, "3.4", RANKS(1, 2), PROMISE) {
  enum { BYTES = 3000 };
  char *out = patterned(BYTES, me), *in = blank(BYTES);
  MPI_Request request;
  int done = 0;
  MPI_Issend(out, BYTES, MPI_BYTE, right, 0, WORLD, &request);
  memset(out, 0, BYTES);
  MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  CHECK(!done);
  MPI_Barrier(WORLD);
  MPI_Recv(in, BYTES, MPI_BYTE, left, 0, WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_PATTERN(in, BYTES, left);
  RELEASE(in);
  RELEASE(out);
}

CASE(finalize_delivers_queued_sends, "11.2.2", RANKS(2), PROMISE) {
  if (me == 0) {
    send_numbered(24, 65536);
    announce("sent");
  } else {
    await("sent");
    sleep_ms(50);
    receive_numbered(24, 65536);
  }
}

// Each of these sends far more than the allowance before anything is received.
CASE(flow_control_lets_a_blocked_receiver_through, "3.5", RANKS(2), PROMISE) {
  if (me == 0) {
    send_numbered(SIZED(20000, 5000), 1000);
    send_int(5, 1, 1, WORLD);
  } else {
    CHECK_EQ(receive_int(0, 1, WORLD), 5);
    receive_numbered(SIZED(20000, 5000), 1000);
  }
}

CASE(flow_control_lets_two_senders_through, "3.5", RANKS(1, 2), PROMISE) {
  send_numbered(SIZED(20000, 5000), 1000);
  receive_numbered(SIZED(20000, 5000), 1000);
}

CASE(flow_control_lets_a_polling_receiver_through, "3.5", RANKS(2), PROMISE) {
  if (me == 0) {
    send_numbered(5000, 1000);
    send_int(5, 1, 1, WORLD);
  } else {
    for (int found = 0; !found; sleep_ms(1)) MPI_Iprobe(0, 1, WORLD, &found, MPI_STATUS_IGNORE);
    CHECK_EQ(receive_int(0, 1, WORLD), 5);
    receive_numbered(5000, 1000);
  }
}

CASE(first_probe_sees_what_has_arrived, "3.8.1", RANKS(2), PROMISE) {
  if (me == 0) {
    send_numbered(100, 8);
    send_int(5, 1, 1, WORLD);
    announce("sent");
  } else {
    int found = 0;
    await("sent");
    sleep_ms(50);
    MPI_Iprobe(0, 1, WORLD, &found, MPI_STATUS_IGNORE);
    CHECK(found);
    CHECK_EQ(receive_int(0, 1, WORLD), 5);
    receive_numbered(100, 8);
  }
}

// Rank 1 waits in a receive, rank 2 in a probe and rank 3 in a collective. A rank that spins takes
// its share of a core for the whole second.
CASE(blocked_ranks_sleep, "2.9", RANKS(2, 4), PROMISE) {
  MPI_Barrier(WORLD);
  const clock_t start = clock();
  if (me == 0) {
    sleep_ms(1000);
    for (int rank = 1; rank < ranks && rank <= 2; ++rank) send_int(5, rank, 0, WORLD);
  }
  if (me == 2) MPI_Probe(0, 0, WORLD, MPI_STATUS_IGNORE);
  if (me == 1 || me == 2) CHECK_EQ(receive_int(0, 0, WORLD), 5);
  CHECK_EQ(sum_over(WORLD, 1), ranks);
  const double used = (double)(clock() - start) / CLOCKS_PER_SEC;
  context("used %.3f s of CPU", used);
  CHECK(used < 0.1);
}
