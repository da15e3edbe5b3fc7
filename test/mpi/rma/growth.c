// Many objects cost no more each than few. One rank never waits, so its CPU time is work alone, and
// it reaches its own dynamic window as it would another rank's.
#include "harness/scaling.h"

static MPI_Aint address_of(const void* place) {
  MPI_Aint address;
  MPI_Get_address(place, &address);
  return address;
}

static MPI_Win dynamic_window(void) {
  MPI_Win win;
  MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
  return win;
}

// Every second int is a region. The others lie in no region, or in one around them all.
static void use_regions(int count, bool enclosed) {
  int* items = calloc(2 * (size_t)count, sizeof(int));
  MPI_Win win = dynamic_window();
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  if (enclosed) MPI_Win_attach(win, items, 2 * (MPI_Aint)count * sizeof(int));
  for (int i = 0; i < count; ++i) MPI_Win_attach(win, &items[2 * i + 1], sizeof(int));
  MPI_Win_lock_all(0, win);
  for (int i = 0; i < 2 * count; ++i) {
    const bool exposed = enclosed || i % 2 == 1;
    int code = MPI_Put(&i, 1, MPI_INT, 0, address_of(&items[i]), 1, MPI_INT, win);
    if (code == MPI_SUCCESS) code = MPI_Win_flush_all(win);
    CHECK_CLASS(code, exposed ? MPI_SUCCESS : MPI_ERR_RMA_RANGE);
    CHECK_EQ(items[i], exposed ? i : 0);
  }
  MPI_Win_unlock_all(win);
  for (int i = 0; i < count; ++i) CHECK_CLASS(MPI_Win_detach(win, &items[2 * i + 1]), MPI_SUCCESS);
  MPI_Win_free(&win);
  free(items);
}

static void use_separate_regions(int count) { use_regions(count, false); }
static void use_enclosed_regions(int count) { use_regions(count, true); }

CASE(regions_cost_in_proportion, "12.2.4", RANKS(1), PROMISE) {
  check_linear(use_enclosed_regions, 16000);
  check_linear(use_separate_regions, 16000);
}

static void hold_locked_windows(int count) {
  MPI_Win* wins = calloc(count, sizeof(MPI_Win));
  int item = -1;
  for (int i = 0; i < count; ++i) {
    MPI_Win_attach(wins[i] = dynamic_window(), &item, sizeof item);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, wins[i]);
  }
  for (int i = 0; i < count; ++i) {
    MPI_Put(&i, 1, MPI_INT, 0, address_of(&item), 1, MPI_INT, wins[i]);
    MPI_Win_unlock(0, wins[i]);
    CHECK_EQ(item, i);
    MPI_Win_free(&wins[i]);
  }
  free(wins);
}

CASE(windows_cost_in_proportion, "12.2.4", RANKS(1), PROMISE) {
  check_linear(hold_locked_windows, 6400);
}

static void leave_operations_pending(int count) {
  MPI_Request* requests = calloc(count, sizeof(MPI_Request));
  int *found = calloc(count, sizeof(int)), counter = 0;
  const int one = 1;
  MPI_Win win = dynamic_window();
  MPI_Win_attach(win, &counter, sizeof counter);
  MPI_Win_lock_all(0, win);
  for (int i = 0; i < count; ++i) {
    MPI_Rget_accumulate(&one, 1, MPI_INT, &found[i], 1, MPI_INT, 0, address_of(&counter), 1,
                        MPI_INT, MPI_SUM, win, &requests[i]);
  }
  for (int i = count - 1; i >= 0; --i) {
    MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    CHECK_EQ(found[i], i);
  }
  MPI_Win_unlock_all(win);
  MPI_Win_free(&win);
  free(found);
  free(requests);
}

CASE(pending_operations_cost_in_proportion, "12.3.5", RANKS(1), PROMISE) {
  check_linear(leave_operations_pending, 32000);
}
