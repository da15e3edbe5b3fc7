#include "harness/windows.h"

#include <dirent.h>

static void* attribute(MPI_Win win, int key) {
  void* value = NULL;
  int found = 0;
  MPI_Win_get_attr(win, key, &value, &found);
  CHECK(found);
  return value;
}

CASE(predefined_window_attributes, "12.2.6", RANKS(2)) {
  const int flavors[] = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_SHARED,
                         MPI_WIN_FLAVOR_DYNAMIC};
  EACH_WINDOW(w, 40 + me, 0) {
    CHECK(attribute(w.win, MPI_WIN_BASE) == (flavor == DYNAMIC ? MPI_BOTTOM : w.base));
    CHECK_EQ(*(MPI_Aint*)attribute(w.win, MPI_WIN_SIZE), flavor == DYNAMIC ? 0 : 40 + me);
    CHECK_INTS(attribute(w.win, MPI_WIN_DISP_UNIT), 1);
    CHECK_INTS(attribute(w.win, MPI_WIN_CREATE_FLAVOR), flavors[w.flavor]);
    const int model = *(int*)attribute(w.win, MPI_WIN_MODEL);
    CHECK(model == MPI_WIN_UNIFIED || model == MPI_WIN_SEPARATE);
    MPI_Group group, world = group_of_ranks(2, (int[]){0, 1});
    int likeness;
    MPI_Win_get_group(w.win, &group);
    MPI_Group_compare(group, world, &likeness);
    CHECK_EQ(likeness, MPI_IDENT);
    MPI_Group_free(&group), MPI_Group_free(&world);
  }
}

static int count_deletion(MPI_Win win, int key, void* value, void* expected) {
  CHECK(win == *(MPI_Win*)expected && key != MPI_KEYVAL_INVALID);
  ++*(int*)value;
  return MPI_SUCCESS;
}

CASE(window_attributes, "7.7.3", RANKS(1)) {
  Window w = open_window(ALLOCATED, 8, 0);
  MPI_Win handle = w.win;
  int key, found = 1, deletions[3] = {0};
  void* value;
  MPI_Win_create_keyval(MPI_WIN_DUP_FN, count_deletion, &key, &handle);
  MPI_Win_set_attr(w.win, key, &deletions[0]);
  MPI_Win_set_attr(w.win, key, &deletions[1]);
  CHECK(attribute(w.win, key) == &deletions[1]);
  MPI_Win_delete_attr(w.win, key);
  MPI_Win_get_attr(w.win, key, &value, &found);
  CHECK(!found);
  MPI_Win_set_attr(w.win, key, &deletions[2]);
  MPI_Win_free_keyval(&key);
  CHECK_INTS(deletions, 1, 1, 0);
  close_window(&w);
  CHECK_INTS(deletions, 1, 1, 1);
}

CASE(window_names, "7.8", RANKS(1)) {
  Window w = open_window(CREATED, 8, 0);
  char name[MPI_MAX_OBJECT_NAME];
  int length = -1;
  MPI_Win_get_name(w.win, name, &length);
  CHECK_EQ(length, 0);
  MPI_Win_set_name(w.win, "halo");
  MPI_Win_get_name(w.win, name, &length);
  CHECK_TEXT(name, "halo");
  close_window(&w);
}

CASE(window_hints, "12.2.7", RANKS(2), PROMISE) {
  MPI_Info given = info_with("accumulate_ordering", "rar,waw"), used;
  MPI_Info_set(given, "accumulate_ops", "whichever");
  MPI_Info_set(given, "unknown", "true");
  MPI_Win win;
  MPI_Win_create(NULL, 0, 1, given, WORLD, &win);
  MPI_Info_free(&given);
  MPI_Win_set_info(win, given = info_with("no_locks", "true"));
  MPI_Win_get_info(win, &used);
  CHECK_INFO(used, "accumulate_ordering", "rar,waw");
  CHECK_INFO(used, "accumulate_ops", "same_op_no_op");
  CHECK_INFO(used, "no_locks", "true");
  CHECK_INFO(used, "unknown", NULL);
  MPI_Info_free(&given), MPI_Info_free(&used);
  MPI_Win_free(&win);
}

CASE(allocated_window_is_aligned, "12.2.2", RANKS(3), PROMISE) {
  enum { ALIGNMENT = 1 << 20, BYTES = 5000 };
  MPI_Info info = info_with("mpi_minimum_memory_alignment", "1048576");
  char *own, *out = patterned(BYTES, me);
  MPI_Win win;
  MPI_Win_allocate(BYTES, 1, info, WORLD, &own, &win);
  CHECK_EQ((uintptr_t)own % ALIGNMENT, 0);
  MPI_Win_fence(0, win);
  MPI_Put(out, BYTES, MPI_BYTE, right, 0, BYTES, MPI_BYTE, win);
  MPI_Win_fence(0, win);
  CHECK_PATTERN(own, BYTES, left);
  MPI_Win_free(&win), MPI_Info_free(&info), RELEASE(out);
}

CASE(allocated_window_is_shared_within_each_host, "12.2.3", RANKS(3), PROMISE) {
  Window w = open_window(ALLOCATED, 1, me + 1);
  MPI_Comm host;
  MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  int reached = 0;
  for (int rank = 0; rank < ranks; ++rank) {
    char* theirs;
    MPI_Aint bytes;
    int unit;
    MPI_Win_shared_query(w.win, rank, &bytes, &unit, &theirs);
    if (bytes > 0) CHECK_EQ(*theirs, rank + 1);
    reached += bytes > 0;
  }
  const char* transports = getenv("WEFT_TRANSPORTS");
  const bool shares = transports == NULL || *transports == '\0' || strstr(transports, "shm");
  CHECK_EQ(reached, shares ? size_of(host) : 1);
  MPI_Comm_free(&host);
  close_window(&w);
}

CASE(empty_part_of_a_loose_window_is_null, "12.2.3", RANKS(1), PROMISE) {
  MPI_Info info = info_with("alloc_shared_noncontig", "true");
  void *own = &info, *queried = &info;
  MPI_Aint bytes = -1;
  int unit;
  MPI_Win win;
  MPI_Win_allocate_shared(0, 1, info, WORLD, &own, &win);
  MPI_Win_shared_query(win, 0, &bytes, &unit, &queried);
  CHECK(own == NULL && queried == NULL && bytes == 0);
  MPI_Win_free(&win), MPI_Info_free(&info);
}

CASE(null_rank_names_the_first_part_of_a_created_window, "12.2.3", RANKS(3), PROMISE) {
  char own[8];
  void* queried;
  MPI_Aint bytes = -1;
  int unit;
  MPI_Win win;
  MPI_Win_create(own, me, 1, MPI_INFO_NULL, WORLD, &win);
  MPI_Win_shared_query(win, MPI_PROC_NULL, &bytes, &unit, &queried);
  CHECK_EQ(bytes, me == 1 ? 1 : 0);
  MPI_Win_free(&win);
}

CASE(too_large_a_window_fails_everywhere, "12.2.2", RANKS(3), PROMISE) {
  void* own;
  MPI_Win win;
  return_errors();
  CHECK_CLASS(
      MPI_Win_allocate(me == 1 ? (MPI_Aint)1 << 60 : 8, 1, MPI_INFO_NULL, WORLD, &own, &win),
      MPI_ERR_NO_MEM);
  CHECK(win == MPI_WIN_NULL);
  CHECK_EQ(sum_over(WORLD, 1), ranks);
}

static int entries_in(const char* path) {
  int entries = 0;
  DIR* folder = opendir(path);
  while (readdir(folder) != NULL) ++entries;
  closedir(folder);
  return entries;
}

CASE(windows_leave_nothing_behind, "12.2.5", RANKS(2), PROMISE) {
  const int threads = entries_in("/proc/self/task");
  int descriptors = 0;
  for (int round = 0; round < 10; ++round) {
    EACH_WINDOW(w, 8, 0) settle(w);
    if (round == 0) descriptors = entries_in("/proc/self/fd");
  }
  // The engine opens a descriptor of its own the first time that it sleeps.
  CHECK(entries_in("/proc/self/fd") < descriptors + 5);
  // A thread is listed for a moment after it has been joined.
  for (int tries = 0; tries < 5000 && entries_in("/proc/self/task") > threads; ++tries) sleep_ms(1);
  CHECK_EQ(entries_in("/proc/self/task"), threads);
}

CASE(finalize_with_a_window_left, "12.2.5", RANKS(2), PROMISE | STARTS_MPI) {
  static int exposed;
  MPI_Win win;
  MPI_Init(NULL, NULL);
  find_place(WORLD);
  MPI_Win_create(&exposed, sizeof exposed, 1, MPI_INFO_NULL, WORLD, &win);
  sleep_ms(10);
  CHECK_EQ(MPI_Finalize(), MPI_SUCCESS);
}

CASE(one_access_spans_attached_regions, "12.2.4", RANKS(2)) {
  int *parts[2] = {blank(sizeof(int)), blank(sizeof(int))}, out[2] = {me, me + 10};
  MPI_Aint mine[2], theirs[2];
  MPI_Datatype both;
  MPI_Win win;
  MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
  for (int i = 0; i < 2; ++i)
    MPI_Win_attach(win, parts[i], sizeof(int)), MPI_Get_address(parts[i], &mine[i]);
  MPI_Sendrecv(mine, 2, MPI_AINT, left, 0, theirs, 2, MPI_AINT, right, 0, WORLD, MPI_STATUS_IGNORE);
  MPI_Type_create_hindexed_block(2, 1, theirs, MPI_INT, &both);
  MPI_Win_fence(0, win);
  MPI_Put(out, 2, MPI_INT, right, 0, 1, both = committed(both), win);
  MPI_Win_fence(0, win);
  CHECK(*parts[0] == left && *parts[1] == left + 10);
  for (int i = 0; i < 2; ++i) MPI_Win_detach(win, parts[i]), RELEASE(parts[i]);
  MPI_Win_free(&win), MPI_Type_free(&both);
}

// Errors

static MPI_Win handled_window;
static int handled_code;

static void note_error(MPI_Win* win, int* code, ...) {
  handled_window = *win, handled_code = *code;
}

CASE(window_error_handler, "12.6", RANKS(1)) {
  MPI_Errhandler handler;
  return_errors();
  Window w = open_window(CREATED, sizeof(int), 0);
  MPI_Win_get_errhandler(w.win, &handler);
  CHECK(handler == MPI_ERRORS_ARE_FATAL);
  MPI_Errhandler_free(&handler);
  MPI_Win_create_errhandler(note_error, &handler);
  MPI_Win_set_errhandler(w.win, handler);
  MPI_Errhandler_free(&handler);
  MPI_Win_call_errhandler(w.win, MPI_ERR_OTHER);
  CHECK(handled_window == w.win && handled_code == MPI_ERR_OTHER);
  MPI_Win_fence(0, w.win);
  MPI_Put(&me, 1, MPI_INT, ranks, 0, 1, MPI_INT, w.win);
  CHECK_CLASS(handled_code, MPI_ERR_RANK);
  MPI_Win_fence(0, w.win);
  close_window(&w);
}

// Only the target of a dynamic window can tell, so the error may come from the flush.
static int or_flush(int code, Window w) {
  return code != MPI_SUCCESS ? code : MPI_Win_flush(right, w.win);
}

static void overrun(Window w, MPI_Aint at, int n, MPI_Datatype type, int ints) {
  int *out = calloc(ints, sizeof(int)), *in = blank(ints * sizeof(int));
  const int codes[] = {
      or_flush(MPI_Put(out, ints, MPI_INT, right, at, n, type, w.win), w),
      or_flush(MPI_Get(in, ints, MPI_INT, right, at, n, type, w.win), w),
      or_flush(MPI_Accumulate(out, ints, MPI_INT, right, at, n, type, MPI_BAND, w.win), w)};
  for (int i = 0; i < LENGTH(codes); ++i) CHECK_CLASS(codes[i], MPI_ERR_RMA_RANGE);
  CHECK_UNTOUCHED(in, ints * sizeof(int));
  free(out), RELEASE(in);
}

CASE(access_outside_the_window, "12.6", RANKS(1, 2), PROMISE) {
  enum { INTS = 40000, BYTES = INTS * sizeof(int) };
  MPI_Datatype alternate, backwards;
  MPI_Type_vector(INTS / 2 + 1, 1, 2, MPI_INT, &alternate);
  MPI_Type_vector(2, 1, -1, MPI_INT, &backwards);
  alternate = committed(alternate), backwards = committed(backwards);
  EACH_WINDOW(w, BYTES, UNTOUCHED) {
    const MPI_Aint start = w.starts[right], last = start + BYTES - sizeof(int);
    int old = 5;
    MPI_Request request;
    MPI_Win_set_errhandler(w.win, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, w.win);
    overrun(w, last + 1, 1, MPI_INT, 1);
    overrun(w, INT64_MAX - 1, 1, MPI_INT, 1);
    overrun(w, start, INTS + 1, MPI_INT, INTS + 1);
    overrun(w, start, 1, alternate, INTS / 2 + 1);
    overrun(w, start, 1, backwards, 2);
    CHECK_CLASS(or_flush(MPI_Fetch_and_op(&me, &old, MPI_INT, right, last + 1, MPI_SUM, w.win), w),
                MPI_ERR_RMA_RANGE);
    CHECK_CLASS(or_flush(MPI_Compare_and_swap(&me, &me, &old, MPI_INT, right, last + 1, w.win), w),
                MPI_ERR_RMA_RANGE);
    const int code = MPI_Rget(&old, 1, MPI_INT, right, last + 1, 1, MPI_INT, w.win, &request);
    CHECK_CLASS(code != MPI_SUCCESS ? code : MPI_Wait(&request, MPI_STATUS_IGNORE),
                MPI_ERR_RMA_RANGE);
    CHECK_EQ(old, 5);
    CHECK_CLASS(or_flush(MPI_Get(&old, 1, MPI_INT, right, last, 1, MPI_INT, w.win), w),
                MPI_SUCCESS);
    MPI_Barrier(WORLD);
    if (flavor == DYNAMIC) MPI_Win_detach(w.win, w.base);
    MPI_Barrier(WORLD);
    if (flavor == DYNAMIC) overrun(w, start, 1, MPI_INT, 1);
    MPI_Win_unlock_all(w.win);
    settle(w);
    CHECK_UNTOUCHED(w.base, BYTES);
  }
  MPI_Type_free(&alternate), MPI_Type_free(&backwards);
}

#define CHECK_SYNC(call) CHECK_CLASS(call, MPI_ERR_RMA_SYNC)

static void check_closed(Window w) {
  CHECK_SYNC(MPI_Put(&me, 1, MPI_INT, right, w.starts[right], 1, MPI_INT, w.win));
  CHECK_SYNC(MPI_Accumulate(&me, 1, MPI_INT, right, w.starts[right], 1, MPI_INT, MPI_BAND, w.win));
  CHECK_SYNC(MPI_Win_unlock(right, w.win));
  CHECK_SYNC(MPI_Win_unlock_all(w.win));
}

CASE(access_outside_an_epoch, "12.6", RANKS(2), PROMISE) {
  MPI_Group self = group_of_ranks(1, &me);
  EACH_WINDOW(w, sizeof(int), UNTOUCHED) {
    MPI_Win_set_errhandler(w.win, MPI_ERRORS_RETURN);
    check_closed(w);
    CHECK_SYNC(MPI_Win_flush(right, w.win));
    CHECK_SYNC(MPI_Win_complete(w.win));
    CHECK_SYNC(MPI_Win_wait(w.win));
    MPI_Win_fence(0, w.win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, w.win);
    check_closed(w);

    MPI_Win_lock(MPI_LOCK_SHARED, me, 0, w.win);
    check_closed(w);
    CHECK_SYNC(MPI_Win_lock(MPI_LOCK_SHARED, me, 0, w.win));
    CHECK_SYNC(MPI_Win_lock_all(0, w.win));
    CHECK_SYNC(MPI_Win_fence(0, w.win));
    CHECK_SYNC(MPI_Win_free(&w.win));
    MPI_Win_unlock(me, w.win);

    MPI_Win_post(self, 0, w.win);
    CHECK_SYNC(MPI_Win_post(self, 0, w.win));
    MPI_Win_start(self, 0, w.win);
    check_closed(w);
    CHECK_SYNC(MPI_Win_start(self, 0, w.win));
    MPI_Win_complete(w.win);
    CHECK_SYNC(MPI_Win_free(&w.win));
    MPI_Win_wait(w.win);
    settle(w);
    CHECK_UNTOUCHED(w.base, sizeof(int));
  }
  MPI_Group_free(&self);
}

CASE(bad_one_sided_arguments, "12.6", RANKS(1), PROMISE) {
  double real = 0, old;
  MPI_Win win;
  return_errors();
  CHECK_CLASS(MPI_Win_create(&real, -1, 1, MPI_INFO_NULL, WORLD, &win), MPI_ERR_SIZE);
  CHECK_CLASS(MPI_Win_create(&real, 8, 0, MPI_INFO_NULL, WORLD, &win), MPI_ERR_DISP);
  CHECK_CLASS(MPI_Win_fence(0, MPI_WIN_NULL), MPI_ERR_WIN);
  Window w = open_window(ALLOCATED, 16, UNTOUCHED);
  win = w.win;
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  CHECK_CLASS(MPI_Win_attach(win, &real, 8), MPI_ERR_RMA_FLAVOR);
  CHECK_CLASS(MPI_Win_lock(-7, 0, 0, win), MPI_ERR_LOCKTYPE);
  CHECK_CLASS(MPI_Win_fence(1 << 20, win), MPI_ERR_ASSERT);
  MPI_Win_fence(0, win);
  CHECK_CLASS(MPI_Put(&real, 1, MPI_DOUBLE, 0, -1, 1, MPI_DOUBLE, win), MPI_ERR_DISP);
  CHECK_CLASS(MPI_Put(&real, 1, MPI_DOUBLE, 0, 0, 1, MPI_FLOAT, win), MPI_ERR_TRUNCATE);
  CHECK_CLASS(MPI_Get(&real, 1, MPI_DOUBLE, 0, 0, 2, MPI_DOUBLE, win), MPI_ERR_TRUNCATE);
  CHECK_CLASS(MPI_Accumulate(&real, 1, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, MPI_BOR, win), MPI_ERR_OP);
  CHECK_CLASS(MPI_Accumulate(&real, 1, MPI_DOUBLE, 0, 0, 2, MPI_INT, MPI_SUM, win), MPI_ERR_TYPE);
  CHECK_CLASS(MPI_Compare_and_swap(&real, &real, &old, MPI_DOUBLE, 0, 0, win), MPI_ERR_TYPE);
  MPI_Win_fence(0, win);
  CHECK_UNTOUCHED(w.base, 16);
  close_window(&w);
}
