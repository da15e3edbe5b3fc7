// Windows and files that lose a rank. ULFM asks only that no call waits for ever.

#include "ft/failures.h"

#if EXPORTS_MPIX_Comm_ack_failed

enum { WORDS = 4096 };

// In memory that the library allocates, or in the program's own.
static MPI_Win window_over(MPI_Comm comm, bool allocated) {
  static long own[WORDS];
  long* base = own;
  MPI_Win win;
  if (allocated) {
    MPI_Win_allocate(sizeof own, sizeof(long), MPI_INFO_NULL, comm, &base, &win);
  } else {
    MPI_Win_create(own, sizeof own, sizeof(long), MPI_INFO_NULL, comm, &win);
  }
  memset(base, 0, sizeof own);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  MPI_Barrier(comm);
  return win;
}

CASE(death_ends_waits_on_windows, "ULFM", RANKS(5), LOSES_RANKS | PROMISE) {
  return_errors();
  MPI_Comm comm = duplicate(WORLD);
  for (int allocated = 0; allocated < 2; ++allocated) {
    MPI_Win win = window_over(comm, allocated);
    const int rank = rank_in(comm), victim = size_of(comm) - 1;
    if (rank == victim) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
    die_together(comm, rank == victim);

    CHECK_CLASS(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win), MPIX_ERR_PROC_FAILED);
    CHECK_CLASS(MPI_Win_fence(0, win), MPIX_ERR_PROC_FAILED);
    // Rank 0 never posts, though it lives.
    MPI_Group all, first;
    MPI_Comm_group(comm, &all);
    MPI_Group_incl(all, 1, (int[]){0}, &first);
    if (rank > 0) CHECK_CLASS(MPI_Win_start(first, 0, win), MPIX_ERR_PROC_FAILED);
    MPI_Group_free(&first);
    MPI_Group_free(&all);

    // A survivor's memory is still there to be read.
    long value = -1;
    CHECK_EQ(MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win), MPI_SUCCESS);
    MPI_Get(&value, 1, MPI_LONG, 1, 0, 1, MPI_LONG, win);
    CHECK_EQ(MPI_Win_unlock(1, win), MPI_SUCCESS);
    CHECK_EQ(value, 0);
    CHECK_EQ(MPI_Win_free(&win), MPI_SUCCESS);
    replace_by_survivors(&comm);
  }
  MPI_Comm_free(&comm);
}

CASE(failed_fence_ends_its_epoch, "ULFM", RANKS(3), LOSES_RANKS | PROMISE) {
  return_errors();
  MPI_Comm comm = duplicate(WORLD);
  MPI_Win win = window_over(comm, true);
  long value = 0;
  MPI_Win_fence(0, win);
  MPI_Put(&value, 1, MPI_LONG, 0, me, 1, MPI_LONG, win);
  die_together(comm, me == 2);
  CHECK_CLASS(MPI_Win_fence(0, win), MPIX_ERR_PROC_FAILED);
  CHECK_EQ(MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win), MPI_SUCCESS);
  CHECK_EQ(MPI_Win_unlock(1, win), MPI_SUCCESS);
  CHECK_EQ(MPI_Win_free(&win), MPI_SUCCESS);
  MPI_Comm_free(&comm);
}

// The victim spends nearly all of its time inside an atomic update of rank 0's memory.
CASE(death_in_an_accumulate, "ULFM", RANKS(4), LOSES_RANKS | PROMISE) {
  return_errors();
  MPI_Comm comm = duplicate(WORLD);
  static long ones[WORDS - 1];
  for (int allocated = 0; allocated < 2; ++allocated) {
    MPI_Win win = window_over(comm, allocated);
    const int survivors = size_of(comm) - 1;
    MPI_Win_lock_all(MPI_MODE_NOCHECK, win);
    die_together(comm, false);
    if (rank_in(comm) == survivors) {
      die_within(2000);
      for (;;)
        MPI_Accumulate(ones, LENGTH(ones), MPI_LONG, 0, 1, LENGTH(ones), MPI_LONG, MPI_SUM, win);
    }
    while (failures_in(comm) == 0) sleep_ms(1);
    long one = 1, count;
    MPI_Fetch_and_op(&one, &count, MPI_LONG, 0, 0, MPI_SUM, win);
    CHECK_EQ(MPI_Win_flush(0, win), MPI_SUCCESS);
    replace_by_survivors(&comm);
    MPI_Fetch_and_op(&one, &count, MPI_LONG, 0, 0, MPI_NO_OP, win);
    CHECK_EQ(MPI_Win_unlock_all(win), MPI_SUCCESS);
    CHECK_EQ(count, survivors);
    CHECK_EQ(MPI_Win_free(&win), MPI_SUCCESS);
  }
  MPI_Comm_free(&comm);
}

CASE(death_ends_collective_file_calls, "ULFM", RANKS(4), LOSES_RANKS | PROMISE) {
  return_errors();
  enum { BYTES = 40000 };
  MPI_File file;
  MPI_Info merging = info_with("romio_cb_write", "enable");
  MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, merging, &file);
  MPI_Info_free(&merging);
  void *out = patterned(BYTES, me), *in = blank(BYTES);
  const MPI_Offset own = (MPI_Offset)BYTES * (me + 1);
  int code = MPI_SUCCESS;
  for (int call = 0; code == MPI_SUCCESS; ++call) {
    if (call == 5 && me == 2) die_within(300);
    code = MPI_File_write_at_all(file, own, out, BYTES, MPI_BYTE, MPI_STATUS_IGNORE);
  }
  CHECK_CLASS(code, MPIX_ERR_PROC_FAILED);
  CHECK_CLASS(MPI_File_sync(file), MPIX_ERR_PROC_FAILED);

  CHECK_EQ(MPI_File_write_shared(file, &me, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_SUCCESS);
  CHECK_EQ(MPI_File_read_at(file, own, in, BYTES, MPI_BYTE, MPI_STATUS_IGNORE), MPI_SUCCESS);
  CHECK_PATTERN(in, BYTES, me);
  CHECK_CLASS(MPI_File_close(&file), MPIX_ERR_PROC_FAILED);
  CHECK(file == MPI_FILE_NULL);
  RELEASE(out), RELEASE(in);
}

#endif
