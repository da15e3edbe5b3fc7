#include <pthread.h>
#include <stdio.h>

#include "harness/windows.h"

static int get_int(Window w, int rank, int index) {
  int value = -1;
  MPI_Get(&value, 1, MPI_INT, rank, w.starts[rank] + index * sizeof(int), 1, MPI_INT, w.win);
  MPI_Win_flush_local(rank, w.win);
  return value;
}

static void put_int(Window w, int rank, int index, const int* value) {
  MPI_Put(value, 1, MPI_INT, rank, w.starts[rank] + index * sizeof(int), 1, MPI_INT, w.win);
}

static int fetch_int(Window w, int rank, MPI_Op op, int operand) {
  int old = -1;
  MPI_Fetch_and_op(&operand, &old, MPI_INT, rank, w.starts[rank], op, w.win);
  MPI_Win_flush(rank, w.win);
  return old;
}

CASE(fence_with_assertions, "12.5.1", RANKS(4)) {
  EACH_WINDOW(w, ranks * sizeof(int), 0) {
    for (int round = 1; round < 10; ++round) {
      const int value = round * 10 + me;
      MPI_Win_fence(MPI_MODE_NOPRECEDE, w.win);
      for (int rank = 0; rank < ranks; ++rank) put_int(w, rank, me, &value);
      MPI_Win_fence(MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOSUCCEED, w.win);
      for (int rank = 0; rank < ranks; ++rank) CHECK_EQ(((int*)w.base)[rank], round * 10 + rank);
    }
  }
}

CASE(post_start_complete_wait, "12.5.2", RANKS(1, 3)) {
  MPI_Group origins = group_of_ranks(1, &left), targets = group_of_ranks(1, &right);
  EACH_WINDOW(w, sizeof(int), 0) {
    int* own = w.base;
    for (int round = 1; round <= 6; ++round) {
      const int value = round * 10 + me, mode = round % 3 == 0 ? MPI_MODE_NOCHECK : 0;
      // A put that did not wait for the post would be overwritten.
      if (me == 0) sleep_ms(2);
      *own = -1;
      MPI_Win_post(origins, mode, w.win);
      if (mode != 0) MPI_Barrier(WORLD);
      MPI_Win_start(targets, mode, w.win);
      put_int(w, right, 0, &value);
      MPI_Win_complete(w.win);
      if (round % 2 == 0) MPI_Win_wait(w.win);
      for (int done = round % 2 == 0; !done;) MPI_Win_test(w.win, &done);
      CHECK_EQ(*own, round * 10 + left);
    }
    MPI_Win_post(MPI_GROUP_EMPTY, 0, w.win);
    MPI_Win_start(MPI_GROUP_EMPTY, 0, w.win);
    MPI_Win_complete(w.win);
    MPI_Win_wait(w.win);
  }
  MPI_Group_free(&origins), MPI_Group_free(&targets);
}

// Writers keep two ints equal, one after the other, and readers never see them differ.
CASE(locks_exclude, "12.5.3", RANKS(4)) {
  enum { ROUNDS = 25 };
  EACH_WINDOW(w, 2 * sizeof(int), 0) {
    for (int round = 0; round < ROUNDS; ++round) {
      MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, w.win);
      const int next = get_int(w, 0, 0) + 1;
      put_int(w, 0, 0, &next);
      MPI_Win_flush(0, w.win);
      if (round % 8 == 0) sleep_ms(1);
      put_int(w, 0, 1, &next);
      MPI_Win_unlock(0, w.win);

      round % 2 ? MPI_Win_lock_all(0, w.win) : MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, w.win);
      CHECK_EQ(get_int(w, 0, 0), get_int(w, 0, 1));
      round % 2 ? MPI_Win_unlock_all(w.win) : MPI_Win_unlock(0, w.win);
    }
    settle(w);
    if (me == 0) CHECK_INTS(w.base, ranks * ROUNDS, ranks * ROUNDS);
  }
}

// Rank 0 keeps its shared lock until rank 2 has had one too, while rank 1 waits for both.
CASE(reader_passes_a_waiting_writer, "12.5.3", RANKS(3), PROMISE) {
  EACH_WINDOW(w, sizeof(int), 0) {
    if (me == 0) MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, w.win);
    MPI_Barrier(WORLD);
    if (me == 2) sleep_ms(20);
    if (me != 0) MPI_Win_lock(me == 1 ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, w.win);
    if (me == 1) put_int(w, 0, 0, &me);
    if (me == 2) send_int(get_int(w, 0, 0), 0, 0, WORLD);
    if (me == 0) CHECK_EQ(receive_int(2, 0, WORLD), 0);
    MPI_Win_unlock(0, w.win);
  }
}

CASE(pollers_let_a_writer_in, "12.5.3", RANKS(4)) {
  EACH_WINDOW(w, sizeof(int), 0) {
    if (me == 1) sleep_ms(5);
    for (int seen = 0; seen == 0;) {
      MPI_Win_lock(me % 2 ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, w.win);
      seen = me == 1 ? fetch_int(w, 0, MPI_REPLACE, 7) + 7 : get_int(w, 0, 0);
      MPI_Win_unlock(0, w.win);
      CHECK(seen == 0 || seen == 7);
    }
  }
}

CASE(flush_makes_puts_visible, "12.5.4", RANKS(3)) {
  EACH_WINDOW(w, LARGE, 0) {
    char* out = blank(LARGE);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, w.win);
    for (int round = 0; round < 4; ++round) {
      const int bytes = round < 2 ? 8 : LARGE;
      fill(out, bytes, me + round);
      MPI_Put(out, bytes, MPI_BYTE, right, w.starts[right], bytes, MPI_BYTE, w.win);
      MPI_Win_flush_local_all(w.win);
      memset(out, 0, bytes);
      round % 2 ? MPI_Win_flush_all(w.win) : MPI_Win_flush(right, w.win);
      MPI_Barrier(WORLD);
      MPI_Win_sync(w.win);
      CHECK_PATTERN(w.base, bytes, left + round);
      MPI_Barrier(WORLD);
    }
    MPI_Win_unlock_all(w.win);
    RELEASE(out);
  }
}

// The origin looks at the target's memory through a second window, with no message in between.
CASE(flush_completes_a_fetching_accumulate, "12.5.4", RANKS(2)) {
  enum { ROUNDS = 300, VALUES = 1000 };
  static long double ones[VALUES], old[VALUES];
  for (int i = 0; i < VALUES; ++i) ones[i] = 1;
  MPI_Comm host;
  MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  const int last = size_of(host) - 1;
  long double *own, *seen;
  MPI_Win shared, win;
  MPI_Aint bytes;
  int unit;
  MPI_Win_allocate_shared(sizeof ones, 1, MPI_INFO_NULL, host, &own, &shared);
  MPI_Win_shared_query(shared, last, &bytes, &unit, &seen);
  memset(own, 0, sizeof ones);
  MPI_Win_create(own, sizeof ones, 1, MPI_INFO_NULL, host, &win);
  MPI_Win_lock_all(0, shared), MPI_Win_lock_all(0, win);
  for (int round = 0; round < ROUNDS && rank_in(host) == 0; ++round) {
    MPI_Get_accumulate(ones, VALUES, MPI_LONG_DOUBLE, old, VALUES, MPI_LONG_DOUBLE, last, 0, VALUES,
                       MPI_LONG_DOUBLE, MPI_SUM, win);
    MPI_Win_flush(last, win);
    MPI_Win_sync(shared);
    CHECK(seen[VALUES - 1] == round + 1 && old[VALUES - 1] == round);
  }
  MPI_Win_unlock_all(win), MPI_Win_unlock_all(shared);
  MPI_Win_free(&win), MPI_Win_free(&shared), MPI_Comm_free(&host);
}

// Single values, whole arrays and the target's own process all meet on the first int.
CASE(accumulates_are_atomic, "12.7.1", RANKS(4)) {
  enum { ROUNDS = SIZED(1500, 200), LONG = 5000, LONG_EVERY = 50 };
  static int ones[LONG];
  for (int i = 0; i < LONG; ++i) ones[i] = 1;
  EACH_WINDOW(w, sizeof ones, 0) {
    MPI_Win_lock_all(0, w.win);
    for (int round = 0, last = -1; round < ROUNDS; ++round) {
      const int n = round % LONG_EVERY == 0 ? LONG : 1;
      MPI_Accumulate(ones, n, MPI_INT, 0, w.starts[0], n, MPI_INT, MPI_SUM, w.win);
      if (round % 10 != 0) continue;
      const int old = fetch_int(w, 0, MPI_SUM, 1);
      CHECK(old > last);
      last = old;
    }
    MPI_Win_unlock_all(w.win);
    settle(w);
    const int* own = w.base;
    if (me == 0) CHECK_EQ(own[0], ranks * (ROUNDS + ROUNDS / 10));
    for (int i = 1; i < LONG && me == 0; ++i) CHECK_EQ(own[i], ranks * ROUNDS / LONG_EVERY);
  }
}

CASE(compare_and_swap_counts, "12.3.4", RANKS(3)) {
  enum { ROUNDS = 40 };
  EACH_WINDOW(w, sizeof(int), 0) {
    MPI_Win_lock_all(0, w.win);
    for (int won = 0, guess = 0; won < ROUNDS;) {
      int next = guess + 1, old = -1;
      MPI_Compare_and_swap(&next, &guess, &old, MPI_INT, 0, w.starts[0], w.win);
      MPI_Win_flush(0, w.win);
      won += old == guess;
      guess = old == guess ? next : old;
    }
    MPI_Win_unlock_all(w.win);
    settle(w);
    if (me == 0) CHECK_INTS(w.base, ranks * ROUNDS);
  }
}

// More than a sender may have under way eagerly, with short operations between the long ones.
CASE(accumulates_keep_their_order, "12.7.2", RANKS(2)) {
  enum { ROUNDS = 6, LONG = SIZED(300000, 100000) };
  static int values[ROUNDS][LONG];
  EACH_WINDOW(w, sizeof values[0], 0) {
    const MPI_Aint start = w.starts[right], end = start + (LONG - 1) * sizeof(int);
    int old[ROUNDS], minus = -1;
    MPI_Win_lock(MPI_LOCK_SHARED, right, 0, w.win);
    for (int round = 0; round < ROUNDS; ++round) {
      values[round][LONG - 1] = round;
      MPI_Accumulate(values[round], LONG, MPI_INT, right, start, LONG, MPI_INT, MPI_REPLACE, w.win);
      MPI_Fetch_and_op(&minus, &old[round], MPI_INT, right, end, MPI_REPLACE, w.win);
    }
    MPI_Win_unlock(right, w.win);
    settle(w);
    CHECK_INTS(old, 0, 1, 2, 3, 4, 5);
    CHECK_EQ(((int*)w.base)[LONG - 1], -1);
  }
}

CASE(target_stays_outside_mpi, "12.7.3", RANKS(2), PROMISE) {
  EACH_WINDOW(w, LARGE, 0) {
    char event[16];
    snprintf(event, sizeof event, "done-%d", flavor);
    if (me == 0) {
      char *out = patterned(LARGE, 3), *in = blank(LARGE);
      sleep_ms(20);
      MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, w.win);
      CHECK_EQ(fetch_int(w, 1, MPI_SUM, 1), 0);
      MPI_Put(out, LARGE, MPI_BYTE, 1, w.starts[1], LARGE, MPI_BYTE, w.win);
      MPI_Win_flush(1, w.win);
      MPI_Get(in, LARGE, MPI_BYTE, 1, w.starts[1], LARGE, MPI_BYTE, w.win);
      MPI_Win_unlock(1, w.win);
      CHECK_PATTERN(in, LARGE, 3);
      RELEASE(out), RELEASE(in);
      announce(event);
    } else {
      await(event);
    }
  }
}

// The ranks that free the window first must keep it there for the last.
CASE(free_waits_for_origins, "12.2.5", RANKS(2)) {
  EACH_WINDOW(w, sizeof(int), 1) {
    if (me == 0) continue;
    sleep_ms(20);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, w.win);
    CHECK_EQ(get_int(w, 0, 0), 0x01010101);
    MPI_Win_unlock(0, w.win);
  }
}

enum { WORKERS = 3, TICKETS = 100 };

static void* draw_tickets(void* window) {
  for (int i = 0, last = -1; i < TICKETS; ++i) {
    const int ticket = fetch_int(*(Window*)window, right, MPI_SUM, 1);
    CHECK(ticket > last);
    last = ticket;
  }
  return NULL;
}

CASE(threads_share_an_epoch, "11.6", RANKS(2), THREADS) {
  EACH_WINDOW(w, sizeof(int), 0) {
    pthread_t threads[WORKERS];
    MPI_Win_lock_all(0, w.win);
    for (int i = 0; i < WORKERS; ++i)
      CHECK_EQ(pthread_create(&threads[i], NULL, draw_tickets, &w), 0);
    for (int i = 0; i < WORKERS; ++i) pthread_join(threads[i], NULL);
    MPI_Win_unlock_all(w.win);
    settle(w);
    CHECK_INTS(w.base, WORKERS * TICKETS);
  }
}
