// How many communicators there can be, what they carry, and what outlives them.
#include "harness/case.h"

CASE(freed_while_in_use, "7.4.3", RANKS(2)) {
  MPI_Comm comm = duplicate(WORLD);
  MPI_Request requests[2];
  MPI_Status statuses[2];
  char *out = patterned(LARGE, me), *in = blank(LARGE);
  MPI_Irecv(in, LARGE, MPI_BYTE, MPI_ANY_SOURCE, 1, comm, &requests[0]);
  MPI_Isend(out, LARGE, MPI_BYTE, right, 1, comm, &requests[1]);
  MPI_Comm_free(&comm);
  // A successor must not take over the traffic.
  comm = duplicate(WORLD);
  int value = me;
  MPI_Sendrecv_replace(&value, 1, MPI_INT, right, 1, left, 1, comm, MPI_STATUS_IGNORE);
  CHECK_EQ(value, left);
  MPI_Waitall(2, requests, statuses);
  CHECK_STATUS(statuses[0], left, 1, LARGE);
  CHECK_PATTERN(in, LARGE, left);
  MPI_Comm_free(&comm);
  RELEASE(in);
  RELEASE(out);
}

CASE(made_and_freed_many_times, "7.4.3", RANKS(2)) {
  for (int i = 0; i < SIZED(5000, 500); ++i) {
    MPI_Comm comm = duplicate(WORLD);
    if (me == i % 2) send_int(i, right, 0, comm);
    if (me != i % 2) CHECK_EQ(receive_int(MPI_ANY_SOURCE, MPI_ANY_TAG, comm), i);
    MPI_Comm_free(&comm);
  }
}

enum { BEYOND_THE_LIMIT = 1 << 21 };
static MPI_Comm many[BEYOND_THE_LIMIT];

CASE(hundred_thousand_communicators, "7.4.2", RANKS(2), PROMISE) {
  enum { ALIVE = 100000 };
  for (int i = 0; i < ALIVE; ++i)
    many[i] = duplicate(i < 1000 || i >= ALIVE - 1000 ? WORLD : MPI_COMM_SELF);
  for (int i = ALIVE - 1000; i < ALIVE; ++i) CHECK_EQ(sum_over(many[i], i), 2 * i);
  for (int i = 0; i < ALIVE; ++i) MPI_Comm_free(&many[i]);
}

// Only rank 1 runs out.
CASE(limit_on_communicators, "7.4.2", RANKS(3), PROMISE) {
  MPI_Comm comm;
  int made = 0, classes[3];
  return_errors();
  while (me == 1 && made < BEYOND_THE_LIMIT &&
         MPI_Comm_dup(MPI_COMM_SELF, &many[made]) == MPI_SUCCESS)
    ++made;
  CHECK(me != 1 || (made >= 100000 && made < BEYOND_THE_LIMIT));
  for (int splitting = 0; splitting < 2; ++splitting) {
    MPI_Error_class(splitting ? MPI_Comm_split(WORLD, 0, 0, &comm) : MPI_Comm_dup(WORLD, &comm),
                    &classes[me]);
    CHECK(classes[me] != MPI_SUCCESS);
    CHECK_EQ(MPI_Allgather(MPI_IN_PLACE, 1, MPI_INT, classes, 1, MPI_INT, WORLD), MPI_SUCCESS);
    CHECK_INTS(classes, classes[0], classes[0], classes[0]);
  }
  if (me == 1) MPI_Comm_free(&many[--made]);
  CHECK_EQ(MPI_Comm_dup(WORLD, &comm), MPI_SUCCESS);
  CHECK_EQ(sum_over(comm, me), 3);
  MPI_Comm_free(&comm);
  while (made > 0) MPI_Comm_free(&many[--made]);
}

static const char* name_of(MPI_Comm comm) {
  static char name[MPI_MAX_OBJECT_NAME];
  int length = -1;
  MPI_Comm_get_name(comm, name, &length);
  CHECK_EQ(length, strlen(name));
  return name;
}

CASE(communicator_names, "7.8", RANKS(1)) {
  char long_name[3 * MPI_MAX_OBJECT_NAME] = {0};
  CHECK_TEXT(name_of(WORLD), "MPI_COMM_WORLD");
  CHECK_TEXT(name_of(MPI_COMM_SELF), "MPI_COMM_SELF");
  MPI_Comm_set_name(WORLD, " the %s world");
  CHECK_TEXT(name_of(WORLD), " the %s world");
  MPI_Comm copy = duplicate(WORLD);
  CHECK(strcmp(name_of(copy), " the %s world") != 0);
  MPI_Comm_set_name(copy, memset(long_name, 'n', sizeof long_name - 1));
  CHECK_EQ(strlen(name_of(copy)), MPI_MAX_OBJECT_NAME - 1);
  MPI_Comm_free(&copy);
}

// A library need not report a hint that it ignores, but what it reports must be what was given.
static void check_hint(MPI_Comm comm, const char* key, const char* given, bool must_report) {
  MPI_Info used;
  int length = 0, found = 0;
  MPI_Comm_get_info(comm, &used);
  MPI_Info_get_valuelen(used, key, &length, &found);
  if (found || must_report) CHECK_INFO(used, key, given);
  MPI_Info_free(&used);
}

static void give_hints(bool must_report) {
  const char* const key = "mpi_assert_no_any_tag";
  MPI_Info info = info_with(key, "true");
  MPI_Comm hinted, copy;
  MPI_Comm_dup_with_info(WORLD, info, &hinted);
  check_hint(hinted, key, "true", must_report);
  CHECK_EQ(sum_over(hinted, 1), ranks);
#if HAVE_MPI_Comm_idup_with_info
  MPI_Request request;
  MPI_Comm_idup_with_info(WORLD, info, &copy, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  check_hint(copy, key, "true", must_report);
  MPI_Comm_free(&copy);
#endif
  copy = duplicate(WORLD);
  MPI_Comm_set_info(copy, info);
  MPI_Info_free(&info);
  check_hint(copy, key, "true", must_report);
  MPI_Comm_free(&copy);
  MPI_Comm_free(&hinted);
}

CASE(hints, "7.4.4", RANKS(2)) { give_hints(false); }
CASE(hints_are_reported, "7.4.4", RANKS(2), PROMISE) { give_hints(true); }
