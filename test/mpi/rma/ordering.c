// Races that a missing fence loses on a processor that reorders. x86-64 lets only a load pass a
// store, so the first case can fail only elsewhere, as on aarch64.
#include "harness/windows.h"

// The two lie in cache lines of their own.
enum { DATA = 0, FLAG = 256, WINDOW_BYTES = 512, ROUNDS = 20000 };

static Window open_shared_or_allocated(void) { return open_window(SHARED, WINDOW_BYTES, 0); }
// Across hosts each access is a round trip, and orders itself.
static int rounds_for(Window w) { return w.flavor == SHARED ? ROUNDS : ROUNDS / 200; }

static int get_by(int way, Window w, int place) {
  int value = -1;
  MPI_Request request;
  if (way == 0) {
    MPI_Rget(&value, 1, MPI_INT, 0, place, 1, MPI_INT, w.win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {
    MPI_Get(&value, 1, MPI_INT, 0, place, 1, MPI_INT, w.win);
    way == 1 ? MPI_Win_flush_local(0, w.win) : MPI_Win_flush_local_all(w.win);
  }
  return value;
}

// The gets race with the puts, which Weft allows for an aligned int.
CASE(completed_get_precedes_the_next, "12.5.4", RANKS(2), PROMISE) {
  Window w = open_shared_or_allocated();
  const int rounds = rounds_for(w);
  MPI_Win_lock_all(0, w.win);
  for (int round = 1; me == 0 && round <= rounds; ++round) {
    for (int place = DATA; place <= FLAG; place += FLAG) {
      MPI_Put(&round, 1, MPI_INT, 0, place, 1, MPI_INT, w.win);
      MPI_Win_flush(0, w.win);
    }
  }
  for (int turn = 0, flag = 0; me == 1 && flag < rounds; ++turn) {
    flag = get_by(turn % 3, w, FLAG);
    CHECK(get_by(turn % 3, w, DATA) >= flag);
  }
  MPI_Win_unlock_all(w.win);
  close_window(&w);
}

// Each rank completes a put, and then gets the other's. In no round can both come too early.
CASE(completed_put_precedes_a_get, "12.5.4", RANKS(2), PROMISE) {
  Window w = open_shared_or_allocated();
  const int rounds = rounds_for(w) / 10;
  int* missed = calloc(rounds, sizeof(int));
  for (int round = 0; round < rounds; ++round) {
    const int mark = round + 1, assertion = round % 4 < 2 ? 0 : MPI_MODE_NOCHECK;
    int seen = -1;
    MPI_Win_lock(MPI_LOCK_SHARED, right, assertion, w.win);
    MPI_Win_lock(MPI_LOCK_SHARED, me, assertion, w.win);
    MPI_Barrier(WORLD);
    MPI_Put(&mark, 1, MPI_INT, right, FLAG, 1, MPI_INT, w.win);
    round % 2 ? MPI_Win_flush(right, w.win) : MPI_Win_unlock(right, w.win);
    MPI_Get(&seen, 1, MPI_INT, me, FLAG, 1, MPI_INT, w.win);
    MPI_Win_unlock(me, w.win);
    if (round % 2) MPI_Win_unlock(right, w.win);
    missed[round] = seen < mark;
  }
  MPI_Allreduce(MPI_IN_PLACE, missed, rounds, MPI_INT, MPI_SUM, WORLD);
  for (int round = 0; round < rounds; ++round) CHECK(missed[round] < 2);
  free(missed);
  close_window(&w);
}
