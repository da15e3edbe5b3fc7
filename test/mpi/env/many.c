// Ten times the objects take about ten times the time. A search of all for each would take a
// hundred.
#include <stdio.h>

#include "harness/case.h"
#include "harness/scaling.h"

enum { MANY = 40000 };

static void check_cost(void (*work)(int)) { check_growth(work, MANY, 10, 40, 0.1); }

static MPI_Request requests[MANY];
static int values[MANY];

static void use_attributes(int count) {
  MPI_Comm comm = duplicate(MPI_COMM_SELF);
  for (int i = 0; i < count; ++i) {
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &values[i], NULL);
    MPI_Comm_set_attr(comm, values[i], &values[i]);
  }
  MPI_Comm copy = duplicate(comm);
  for (int i = count - 1; i >= 0; --i) {
    int *value = NULL, found = 0;
    MPI_Comm_get_attr(copy, values[i], &value, &found);
    CHECK(found && value == &values[i]);
    MPI_Comm_delete_attr(comm, values[i]);
    MPI_Comm_free_keyval(&values[i]);
  }
  MPI_Comm_free(&copy);
  MPI_Comm_free(&comm);
}

static void use_info_keys(int count) {
  MPI_Info info;
  char key[MPI_MAX_INFO_KEY], first[MPI_MAX_INFO_KEY];
  MPI_Info_create(&info);
  for (int i = 0; i < count; ++i) {
    snprintf(key, sizeof key, "%d", i);
    MPI_Info_set(info, key, "value");
  }
  for (int i = 0; i < count; ++i) {
    snprintf(key, sizeof key, "%d", i);
    MPI_Info_get_nthkey(info, 0, first);
    CHECK_TEXT(first, key);
    MPI_Info_delete(info, key);
  }
  MPI_Info_free(&info);
}

static void post_receives(int count) {
  for (int i = 0; i < count; ++i)
    MPI_Irecv(&values[i], 1, MPI_INT, 0, i % 30000, MPI_COMM_SELF, &requests[i]);
}

static void wait_for_each(int count) {
  int index = -1;
  post_receives(count);
  for (int i = 0; i < count; ++i) {
    send_int(i, 0, i % 30000, MPI_COMM_SELF);
    MPI_Waitany(count, requests, &index, MPI_STATUS_IGNORE);
    CHECK(index == i && values[i] == i);
  }
  MPI_Waitany(count, requests, &index, MPI_STATUS_IGNORE);
  CHECK_EQ(index, MPI_UNDEFINED);
}

static void test_all_after_each(int count) {
  int done = 0;
  post_receives(count);
  for (int i = 0; i < count; ++i) {
    MPI_Testall(count, requests, &done, MPI_STATUSES_IGNORE);
    CHECK(!done);
    send_int(i, 0, i % 30000, MPI_COMM_SELF);
  }
  while (!done) MPI_Testall(count, requests, &done, MPI_STATUSES_IGNORE);
  CHECK_EQ(values[count - 1], count - 1);
}

CASE(many_attributes, "7.7.2", RANKS(1), PROMISE) { check_cost(use_attributes); }

CASE(many_info_keys, "10", RANKS(1), PROMISE) { check_cost(use_info_keys); }

CASE(loops_over_many_requests, "3.7.5", RANKS(1), PROMISE) {
  check_cost(wait_for_each);
  check_cost(test_all_after_each);
}
