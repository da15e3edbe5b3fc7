#include <signal.h>

#include "dynamic/children.h"

#if HAVE_MPI_4

static void check_names_the_dead(int code) {
  CHECK_CLASS(code, MPI_ERR_PROC_ABORTED);
  char sentence[MPI_MAX_ERROR_STRING];
  int length;
  MPI_Error_string(code, sentence, &length);
  CHECK(strstr(sentence, "rank 0 of job") != NULL);
}

static void die_at(const char* event) {
  await(event);
  raise(SIGKILL);
}

CASE(death_ends_transfers, "11.10.4", RANKS(1), PROMISE) {
  MPI_Comm other = parent_or_null();
  if (other != MPI_COMM_NULL) {
    send_int(41, 0, 1, other);
    send_int(42, 0, 2, other);
    die_at("posted");
  }
  other = spawn_children("death_ends_transfers", 1, WORLD);
  MPI_Comm_set_errhandler(other, MPI_ERRORS_RETURN);
  CHECK_EQ(receive_int(0, 2, other), 42);
  enum { PENDING = 40 };
  int values[PENDING], flag;
  void* large = patterned(LARGE, 1);
  MPI_Request requests[PENDING];
  MPI_Isend(large, LARGE, MPI_BYTE, 0, 0, other, &requests[0]);
  MPI_Ibarrier(other, &requests[1]);
  for (int i = 2; i < PENDING; ++i)
    MPI_Irecv(&values[i], 1, MPI_INT, i % 2 ? 0 : MPI_ANY_SOURCE, 10 + i, other, &requests[i]);
  announce("posted");
  check_names_the_dead(MPI_Probe(0, 9, other, MPI_STATUS_IGNORE));
  for (int i = 0; i < PENDING; ++i) check_names_the_dead(MPI_Wait(&requests[i], MPI_STATUS_IGNORE));

  CHECK_EQ(receive_int(MPI_ANY_SOURCE, MPI_ANY_TAG, other), 41);
  check_names_the_dead(MPI_Recv(values, 1, MPI_INT, MPI_ANY_SOURCE, 0, other, MPI_STATUS_IGNORE));
  check_names_the_dead(MPI_Iprobe(0, 0, other, &flag, MPI_STATUS_IGNORE));
  check_names_the_dead(MPI_Send(values, 1, MPI_INT, 0, 0, other));
  CHECK_EQ(MPI_Comm_disconnect(&other), MPI_SUCCESS);
  RELEASE(large);
}

// Most survivors exchange nothing with the dead process, and must still not wait or be misled.
CASE(death_ends_collectives, "11.10.4", RANKS(4), PROMISE) {
  MPI_Comm other = parent_or_null(), merged, copy;
  const bool child = other != MPI_COMM_NULL;
  if (!child) other = spawn_children("death_ends_collectives", 1, WORLD);
  MPI_Comm_set_errhandler(other, MPI_ERRORS_RETURN);
  MPI_Intercomm_merge(other, child, &merged);
  if (child) die_at("merged");
  MPI_Barrier(WORLD);
  if (me == 0) announce("merged");
  void* large = blank(LARGE);
  check_names_the_dead(MPI_Bcast(large, LARGE, MPI_BYTE, ranks, merged));
  check_names_the_dead(
      MPI_Allreduce(MPI_IN_PLACE, large, LARGE / 8, MPI_LONG_LONG, MPI_BOR, merged));
  check_names_the_dead(MPI_Barrier(other));
  check_names_the_dead(MPI_Comm_dup(other, &copy));
  send_int(me, right, 0, merged);
  CHECK_EQ(receive_int(left, 0, merged), left);
  CHECK_EQ(MPI_Comm_disconnect(&merged), MPI_SUCCESS);
  CHECK_EQ(MPI_Comm_disconnect(&other), MPI_SUCCESS);
  CHECK_EQ(sum_over(WORLD, 1), ranks);
  RELEASE(large);
}

// Rank 1 computes while the others learn of the death and free the communicator. Its messages then
// come to ranks that will never receive them.
CASE(death_ends_late_collectives, "11.10.4", RANKS(3), PROMISE) {
  MPI_Comm other = parent_or_null(), merged;
  const bool child = other != MPI_COMM_NULL;
  if (!child) other = spawn_children("death_ends_late_collectives", 1, WORLD);
  MPI_Comm_set_errhandler(other, MPI_ERRORS_RETURN);
  MPI_Intercomm_merge(other, child, &merged);
  if (child) die_at("merged");
  void* large = patterned(LARGE, 1);
  MPI_Barrier(WORLD);
  if (me == 1) {
    announce("merged");
    await("freed-0"), await("freed-2");
  }
  // The root may have done its part before it hears.
  const int code = MPI_Bcast(large, LARGE, MPI_BYTE, 1, merged);
  if (me != 1 || code != MPI_SUCCESS) check_names_the_dead(code);
  MPI_Comm_free(&merged);
  MPI_Comm_free(&other);
  if (me != 1) {
    send_int(me, 2 - me, 0, WORLD);
    CHECK_EQ(receive_int(2 - me, 0, WORLD), 2 - me);
    announce(me == 0 ? "freed-0" : "freed-2");
  }
  CHECK_EQ(sum_over(WORLD, 1), ranks);
  RELEASE(large);
}

// Finalizing is not dying: it fails only what names that process, or has no other source left.
CASE(leaving_spares_wildcards, "11.10.4", RANKS(1), PROMISE) {
  MPI_Comm other = parent_or_null();
  if (other != MPI_COMM_NULL) {
    if (me == 0) {
      MPI_Comm_free(&other);
      end_child();
    }
    await("left");
    send_int(7, 0, 0, other);
    end_child();
  }
  other = spawn_children("leaving_spares_wildcards", 2, WORLD);
  MPI_Comm_set_errhandler(other, MPI_ERRORS_RETURN);
  int value = 0;
  MPI_Request wildcard;
  MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, other, &wildcard);
  check_names_the_dead(MPI_Probe(0, 0, other, MPI_STATUS_IGNORE));
  announce("left");
  CHECK_EQ(MPI_Wait(&wildcard, MPI_STATUS_IGNORE), MPI_SUCCESS);
  CHECK_EQ(value, 7);
  check_names_the_dead(MPI_Probe(MPI_ANY_SOURCE, 0, other, MPI_STATUS_IGNORE));
  MPI_Comm_free(&other);
}

#endif
