// The wide suite: windows of the kind that `count` gives.

#include <string.h>

#include "wide.h"

enum { allocated = 1, created, dynamic, shared };
enum { fence, pscw, lock, flush };
enum { put, get, accumulate, fetch, swap, strided_get, strided_accumulate };

// It has twice a message's doubles.
struct window {
  MPI_Win win;
  double* base;
  MPI_Aint start;  // of the other rank's memory
};

static struct window open_window(const struct run* run) {
  const MPI_Aint bytes = 2 * (MPI_Aint)run->bytes;
  struct window window = {MPI_WIN_NULL, run->in + 2 * run->length, 0};
  if (run->count == allocated)
    MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, WORLD, &window.base, &window.win);
  if (run->count == shared)
    MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, WORLD, &window.base, &window.win);
  if (run->count == created)
    MPI_Win_create(window.base, bytes, 1, MPI_INFO_NULL, WORLD, &window.win);
  if (run->count == dynamic) {
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window.win);
    MPI_Win_attach(window.win, window.base, bytes);
    MPI_Get_address(window.base, &window.start);
    MPI_Sendrecv_replace(&window.start, 1, MPI_AINT, other(run), 0, other(run), 0, WORLD,
                         NO_STATUS);
  }
  return window;
}

static struct window open_filled(const struct run* run) {
  const struct window window = open_window(run);
  memcpy(window.base, run->out, 2 * (size_t)run->bytes);
  MPI_Barrier(WORLD);
  return window;
}

static void close_window(const struct run* run, struct window window) {
  if (run->count == dynamic) MPI_Win_detach(window.win, window.base);
  MPI_Win_free(&window.win);
}

// Once every access is over, lets this rank read its own memory.
static void settle(const struct run* run, struct window window) {
  MPI_Barrier(WORLD);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, run->rank, 0, window.win);
  MPI_Win_unlock(run->rank, window.win);
}

static void making_windows(const struct run* run, long steps) {
  EACH_STEP close_window(run, open_window(run));
}

// Each rank puts to the other, within the synchronization that is the variant.
static void epochs(const struct run* run, long steps) {
  const struct window window = open_filled(run);
  const int how = run->variant, target = other(run);
  MPI_Group world, partner;
  MPI_Comm_group(WORLD, &world);
  MPI_Group_incl(world, 1, &target, &partner);
  if (how == fence) MPI_Win_fence(0, window.win);
  if (how == flush) MPI_Win_lock_all(0, window.win);
  EACH_STEP {
    produce(run->out, run->length);
    if (how == pscw) MPI_Win_post(partner, 0, window.win);
    if (how == pscw) MPI_Win_start(partner, 0, window.win);
    if (how == lock) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window.win);
    MPI_Put(run->out, run->length, MPI_DOUBLE, target, window.start, run->length, MPI_DOUBLE,
            window.win);
    if (how == fence) MPI_Win_fence(0, window.win);
    if (how == pscw) MPI_Win_complete(window.win);
    if (how == pscw) MPI_Win_wait(window.win);
    if (how == lock) MPI_Win_unlock(target, window.win);
    if (how == flush) MPI_Win_flush(target, window.win);
  }
  if (how == fence) MPI_Win_fence(MPI_MODE_NOSUCCEED, window.win);
  if (how == flush) MPI_Win_unlock_all(window.win);
  settle(run, window);
  expect(run, window.base, target, 0, run->length);
  MPI_Group_free(&partner);
  MPI_Group_free(&world);
  close_window(run, window);
}

// Rank 0 applies the operation that is the variant, and flushes. A patch is every other run of
// four.
static void operations(const struct run* run, long steps) {
  const struct window window = open_filled(run);
  const int how = run->variant, n = run->length, width = n < 4 ? 1 : 4, rows = n / width;
  const long bits = 1, none = 0;
  MPI_Datatype patch;
  MPI_Type_vector(rows, width, 2 * width, MPI_DOUBLE, &patch);
  MPI_Type_commit(&patch);
  MPI_Win win = window.win;
  MPI_Win_lock_all(0, win);
  EACH_STEP {
    if (run->rank == 1) continue;
    if (how == get) MPI_Get(run->in, n, MPI_DOUBLE, 1, window.start, n, MPI_DOUBLE, win);
    if (how == strided_get)
      MPI_Get(run->in, rows * width, MPI_DOUBLE, 1, window.start, 1, patch, win);
    if (how == accumulate || how == strided_accumulate) produce(run->out, n);
    if (how == accumulate)
      MPI_Accumulate(run->out, n, MPI_DOUBLE, 1, window.start, n, MPI_DOUBLE, MPI_SUM, win);
    if (how == strided_accumulate)
      MPI_Accumulate(run->out, rows * width, MPI_DOUBLE, 1, window.start, 1, patch, MPI_SUM, win);
    if (how == fetch)
      MPI_Fetch_and_op(run->out, run->in, MPI_DOUBLE, 1, window.start, MPI_SUM, win);
    if (how == swap) MPI_Compare_and_swap(&bits, &none, run->in, MPI_LONG, 1, window.start, win);
    MPI_Win_flush(1, win);
    if (how == get || how == strided_get) consume(run->in, n);
  }
  MPI_Win_unlock_all(win);
  settle(run, window);
  const int strided = how >= strided_get,
            adds = how == accumulate || how == fetch || how == strided_accumulate;
  for (int i = 0; i < (strided ? rows * width : n) && run->rank == adds; ++i) {
    const int place = strided ? i / width * 2 * width + i % width : i;
    const double before = pattern(run, 1, place);
    check(adds ? window.base[place] : run->in[i],
          adds ? before + (double)steps * pattern(run, 0, i) : before);
  }
  MPI_Type_free(&patch);
  close_window(run, window);
}

// Rank 0 locks, gets and unlocks, while the target computes and probes now and then.
static void busy_target(const struct run* run, long steps) {
  const struct window window = open_filled(run);
  int over = 0;
  EACH_STEP {
    if (run->rank == 1) continue;
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window.win);
    MPI_Get(run->in, run->length, MPI_DOUBLE, 1, window.start, run->length, MPI_DOUBLE, window.win);
    MPI_Win_unlock(1, window.win);
    consume(run->in, run->length);
  }
  while (run->rank == 1 && !over) {
    compute(100e-6);
    MPI_Iprobe(0, 0, WORLD, &over, NO_STATUS);
  }
  MPI_Sendrecv(NULL, 0, MPI_INT, other(run), 0, NULL, 0, MPI_INT, other(run), 0, WORLD, NO_STATUS);
  if (run->rank == 0) expect(run, run->in, 1, 0, run->length);
  close_window(run, window);
}

static void messages_beside(const struct run* run, long steps) {
  const struct window window = open_filled(run);
  EACH_STEP {
    produce(run->out, run->length);
    MPI_Sendrecv(run->out, run->length, MPI_DOUBLE, other(run), 0, run->in, run->length, MPI_DOUBLE,
                 other(run), 0, WORLD, NO_STATUS);
    consume(run->in, run->length);
  }
  expect(run, run->in, other(run), 0, run->length);
  close_window(run, window);
}

const struct kernel window_kernels[] = {
    SHAPE("windows-make", making_windows, 0),
    SHAPE("windows-fence", epochs, fence),
    SHAPE("windows-pscw", epochs, pscw),
    SHAPE("windows-lock", epochs, lock),
    SHAPE("windows-flush", epochs, flush),
    SHAPE("windows-get", operations, get),
    SHAPE("windows-accumulate", operations, accumulate),
    SHAPE("windows-fetch", operations, fetch),
    SHAPE("windows-swap", operations, swap),
    SHAPE("windows-strided-get", operations, strided_get),
    SHAPE("windows-strided-accumulate", operations, strided_accumulate),
    SHAPE("windows-busy-target", busy_target, 0),
    SHAPE("windows-messages", messages_beside, 0),
    {NULL},
};
