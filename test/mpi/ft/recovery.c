// User-Level Failure Mitigation: messages, collectives, and the calls that recover from a death.

#include <malloc.h>

#include "dynamic/children.h"
#include "ft/failures.h"

#if EXPORTS_MPIX_Comm_ack_failed

static int is_revoked(MPI_Comm comm) {
  int flag = -1;
  MPIX_Comm_is_revoked(comm, &flag);
  return flag;
}

static int acknowledge(MPI_Comm comm, int count) {
  int total = -1;
  MPIX_Comm_ack_failed(comm, count, &total);
  return total;
}

// The world rank of a member of a group.
static int in_world(MPI_Group group, int member) {
  MPI_Group world;
  MPI_Comm_group(WORLD, &world);
  MPI_Group_translate_ranks(group, 1, (int[]){member}, world, &member);
  MPI_Group_free(&world);
  return member;
}

CASE(calls_with_no_failure, "ULFM", RANKS(1, 5)) {
  int flag = ~(1 << me), *tolerates, found;
  MPI_Comm_get_attr(WORLD, MPIX_FT, &tolerates, &found);
  CHECK(found && *tolerates == 0);
  MPIX_Comm_agree(WORLD, &flag);
  CHECK_EQ(flag, ~((1 << ranks) - 1));

  // Agreements end in order, and hold up no other call.
  int flags[2] = {6 | me, 3};
  MPI_Request requests[2];
  if (me > 0) MPI_Barrier(WORLD);
  for (int i = 0; i < 2; ++i) MPIX_Comm_iagree(WORLD, &flags[i], &requests[i]);
  if (me == 0) MPI_Barrier(WORLD);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  CHECK_INTS(flags, 6, 3);

  MPI_Comm same = shrunk(WORLD);
  CHECK_EQ(rank_in(same), me);
  CHECK_EQ(sum_over(same, 1), ranks);
  CHECK_EQ(failures_in(same), 0);
  CHECK_EQ(acknowledge(same, ranks), 0);
  MPI_Comm_free(&same);
}

CASE(revocation_ends_everything, "ULFM", RANKS(2, 5)) {
  return_errors();
  MPI_Comm comm = duplicate(WORLD);
  int value = 0, flag;
  // Enough for a library to take its quickest ways.
  for (int i = 0; i < 600; ++i) MPI_Barrier(comm);
  send_int(me, right, 0, comm);
  receive_int(left, 0, comm);
  MPI_Request requests[4];
  MPI_Irecv(&value, 1, MPI_INT, left, 1, comm, &requests[0]);
  MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 1, comm, &requests[1]);
  MPI_Issend(&me, 1, MPI_INT, right, 2, comm, &requests[2]);
  requests[3] = MPI_REQUEST_NULL;
  if (me > 0) MPI_Ibarrier(comm, &requests[3]);
  CHECK(!is_revoked(comm));
  MPI_Barrier(WORLD);
  if (me == 0) MPIX_Comm_revoke(comm);

  for (int i = 0; i < (me > 0 ? 4 : 3); ++i)
    CHECK_CLASS(MPI_Wait(&requests[i], MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
  CHECK(is_revoked(comm) && !is_revoked(WORLD));
  CHECK_CLASS(MPI_Send(&me, 1, MPI_INT, right, 0, comm), MPIX_ERR_REVOKED);
  CHECK_CLASS(MPI_Send(&me, 1, MPI_INT, MPI_PROC_NULL, 0, comm), MPIX_ERR_REVOKED);
  CHECK_CLASS(MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, comm, MPI_STATUS_IGNORE),
              MPIX_ERR_REVOKED);
  CHECK_CLASS(MPI_Iprobe(left, 0, comm, &flag, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
  CHECK_CLASS(MPI_Barrier(comm), MPIX_ERR_REVOKED);
  MPI_Comm other;
  CHECK_CLASS(MPI_Comm_dup(comm, &other), MPIX_ERR_REVOKED);

  flag = 1;
  CHECK_EQ(MPIX_Comm_agree(comm, &flag), MPI_SUCCESS);
  other = shrunk(comm);
  CHECK_EQ(sum_over(other, 1), ranks);
  MPI_Comm_free(&other);
  MPI_Comm_free(&comm);
}

CASE(death_ends_transfers_with_that_rank, "ULFM", RANKS(3), LOSES_RANKS) {
  return_errors();
  int value, *tolerates, found;
  MPI_Comm_get_attr(WORLD, MPIX_FT, &tolerates, &found);
  CHECK(found && *tolerates == 1);
  void* large = patterned(LARGE, 1);
  MPI_Request requests[2];
  if (me == 0) {
    MPI_Ssend(&me, 1, MPI_INT, 1, 0, WORLD);
    await("posted-1"), await("posted-2");
    die();
  }
  if (me == 1) CHECK_EQ(receive_int(0, 0, WORLD), 0);
  MPI_Issend(large, LARGE, MPI_BYTE, 0, 1, WORLD, &requests[0]);
  MPI_Irecv(&value, 1, MPI_INT, 0, 1, WORLD, &requests[1]);
  announce(me == 1 ? "posted-1" : "posted-2");
  CHECK_CLASS(MPI_Probe(0, 1, WORLD, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
  for (int i = 0; i < 2; ++i)
    CHECK_CLASS(MPI_Wait(&requests[i], MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
  CHECK_CLASS(MPI_Ssend(&me, 1, MPI_INT, 0, 0, WORLD), MPIX_ERR_PROC_FAILED);
  CHECK_EQ(
      MPI_Sendrecv_replace(large, LARGE, MPI_BYTE, 3 - me, 0, 3 - me, 0, WORLD, MPI_STATUS_IGNORE),
      MPI_SUCCESS);
  CHECK_PATTERN(large, LARGE, 1);
  RELEASE(large);
}

CASE(wildcards_wait_for_acknowledgement, "ULFM", RANKS(3), LOSES_RANKS) {
  return_errors();
  if (me == 2) await("posted"), die();
  if (me == 1) {
    receive_int(0, 0, WORLD);
    for (int value = 1; value <= 2; ++value) send_int(value, 0, 0, WORLD);
    return;
  }
  int values[2], index, count, flag;
  MPI_Request requests[2];
  MPI_Status statuses[2];
  MPI_Irecv(&values[0], 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &requests[0]);
  MPI_Irecv(&values[1], 1, MPI_INT, 1, 0, WORLD, &requests[1]);
  announce("posted");
  CHECK_CLASS(MPI_Wait(&requests[0], statuses), MPIX_ERR_PROC_FAILED_PENDING);
  CHECK_CLASS(MPI_Test(&requests[0], &flag, statuses), MPIX_ERR_PROC_FAILED_PENDING);
  CHECK_CLASS(MPI_Waitany(2, requests, &index, statuses), MPIX_ERR_PROC_FAILED_PENDING);
  CHECK(!flag && index == 0);
  CHECK_CLASS(MPI_Waitsome(2, requests, &count, (int[2]){0}, statuses), MPI_ERR_IN_STATUS);
  CHECK_EQ(count, 1);
  CHECK_CLASS(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
  CHECK_CLASS(statuses[0].MPI_ERROR, MPIX_ERR_PROC_FAILED_PENDING);
  CHECK_CLASS(statuses[1].MPI_ERROR, MPI_ERR_PENDING);
  CHECK_CLASS(MPI_Recv(&flag, 1, MPI_INT, MPI_ANY_SOURCE, 5, WORLD, statuses),
              MPIX_ERR_PROC_FAILED);
  CHECK_CLASS(MPI_Iprobe(MPI_ANY_SOURCE, 5, WORLD, &flag, statuses), MPIX_ERR_PROC_FAILED);

  CHECK_EQ(acknowledge(WORLD, ranks), 1);
  send_int(0, 1, 0, WORLD);
  CHECK_EQ(MPI_Waitall(2, requests, statuses), MPI_SUCCESS);
  CHECK_INTS(values, 1, 2);
}

CASE(agreement_reports_deaths_until_acknowledged, "ULFM", RANKS(4, 10), LOSES_RANKS) {
  return_errors();
  const int all = (1 << ranks) - 1;
  MPI_Group group;
  // The first two ranks die in turn.
  for (int dead = 0; dead < 2; ++dead) {
    if (me == dead) die();
    int flag = ~(1 << me);
    CHECK_CLASS(MPIX_Comm_agree(WORLD, &flag), MPIX_ERR_PROC_FAILED);
    CHECK_EQ(flag, ~(all >> (dead + 1) << (dead + 1)));
    CHECK_EQ(failures_in(WORLD), dead + 1);
    CHECK_EQ(acknowledge(WORLD, 0), dead);
    if (me != ranks - 1) MPIX_Comm_failure_ack(WORLD);
    CHECK_CLASS(MPIX_Comm_agree(WORLD, &flag), MPIX_ERR_PROC_FAILED);
    CHECK_EQ(acknowledge(WORLD, dead + 1), dead + 1);
    CHECK_EQ(MPIX_Comm_agree(WORLD, &flag), MPI_SUCCESS);
    MPIX_Comm_failure_get_acked(WORLD, &group);
    for (int member = 0; member <= dead; ++member) CHECK_EQ(in_world(group, member), member);
    MPI_Group_free(&group);
    // Nobody hears of the next death before it has made these checks.
    MPIX_Comm_agree(WORLD, &flag);
  }
  MPI_Comm rest = shrunk(WORLD);
  CHECK_EQ(rank_in(rest), me - 2);
  CHECK_EQ(sum_over(rest, 1), ranks - 2);
  MPI_Comm_free(&rest);
}

// Each kind runs until the death stops it, so that it is caught in the middle, and in whatever way
// the library has settled on.
CASE(death_ends_every_collective, "ULFM", RANKS(11), LOSES_RANKS) {
  return_errors();
  enum { LONG = 20000 };
  int *out = calloc(ranks * LONG, sizeof *out), *in = calloc(ranks * LONG, sizeof *in);
  MPI_Comm comm = duplicate(WORLD), made;
  for (int kind = 0; kind < 8; ++kind) {
    const int size = size_of(comm), length = kind % 2 ? LONG : 1;
    int code = MPI_SUCCESS;
    for (int call = 0; code == MPI_SUCCESS; ++call) {
      if (call == (length > 1 || kind == 6 ? 10 : 600) && rank_in(comm) == kind % 3)
        die_within(200);
      for (int i = 0; i < length; ++i) out[i] = call;
      if (kind < 2) code = MPI_Allreduce(out, in, length, MPI_INT, MPI_SUM, comm);
      if (kind == 2) code = MPI_Barrier(comm);
      if (kind == 3) code = MPI_Bcast(out, length, MPI_INT, call % size, comm);
      if (kind == 4 || kind == 5)
        code = MPI_Allgather(out, length, MPI_INT, in, length, MPI_INT, comm);
      if (kind == 6 && (code = MPI_Comm_dup(comm, &made)) == MPI_SUCCESS) MPI_Comm_free(&made);
      if (kind == 7) code = MPI_Alltoall(out, length, MPI_INT, in, length, MPI_INT, comm);
      if (code == MPI_SUCCESS && kind < 2) CHECK_EQ(in[length - 1], call * size);
      if (code == MPI_SUCCESS && kind / 2 == 2) CHECK_EQ(in[length * size - 1], call);
    }
    CHECK_CLASS(code, MPIX_ERR_PROC_FAILED);
    replace_by_survivors(&comm);
    CHECK_EQ(size_of(comm), size - 1);
  }
  MPI_Comm_free(&comm);
  free(out), free(in);
}

// The first group's leader shares no failing collective with the dead rank.
CASE(death_ends_constructors_of_some_ranks, "ULFM", RANKS(6), LOSES_RANKS | PROMISE) {
  return_errors();
  MPI_Comm half, made;
  MPI_Comm_split(WORLD, me / 3, 0, &half);
  die_together(WORLD, me == 5);
  CHECK_CLASS(MPI_Intercomm_create(half, 0, WORLD, me < 3 ? 3 : 0, 1, &made), MPIX_ERR_PROC_FAILED);
  MPI_Group group;
  MPI_Comm_group(WORLD, &group);
  CHECK_CLASS(MPI_Comm_create_group(WORLD, group, 2, &made), MPIX_ERR_PROC_FAILED);
  MPI_Group_free(&group);
  MPI_Comm_free(&half);
}

CASE(intercommunicator_agrees_and_shrinks, "ULFM", RANKS(5), LOSES_RANKS) {
  return_errors();
  MPI_Comm both = split_world_at(2);
  MPI_Comm_set_errhandler(both, MPI_ERRORS_RETURN);
  die_together(both, me == 2);
  int flag = ~(1 << me);
  CHECK_CLASS(MPIX_Comm_agree(both, &flag), MPIX_ERR_PROC_FAILED);
  CHECK_EQ(flag, me < 2 ? ~24 : ~3);
  CHECK_EQ(failures_in(both), 1);
  if (me == 4) MPIX_Comm_revoke(both);
  while (!is_revoked(both)) sleep_ms(1);
  replace_by_survivors(&both);
  CHECK_EQ(sum_over(both, me), me < 2 ? 7 : 1);
  MPI_Comm_free(&both);
}

#if EXPORTS_MPIX_Comm_ishrink
CASE(shrinks_overlap_in_any_order, "ULFM", RANKS(4), LOSES_RANKS) {
  return_errors();
  MPI_Comm comms[2] = {duplicate(WORLD), duplicate(WORLD)}, rest[2];
  die_together(WORLD, me == 1);
  MPI_Request requests[2];
  for (int i = 0; i < 2; ++i)
    MPIX_Comm_ishrink(comms[(me + i) % 2], &rest[(me + i) % 2], &requests[i]);
  CHECK_EQ(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE), MPI_SUCCESS);
  for (int i = 0; i < 2; ++i) {
    CHECK_EQ(rank_in(rest[i]), me > 0 ? me - 1 : 0);
    CHECK_EQ(sum_over(rest[i], 1), 3);
    MPI_Comm_free(&rest[i]);
    MPI_Comm_free(&comms[i]);
  }
}
#endif

// The first job loses all ranks but one, which answers for the result. Then spawned ones die.
CASE(spawn_restores_the_size, "ULFM", RANKS(3), LOSES_RANKS) {
  enum { SIZE = 3, LOSSES = 5 };
  return_errors();
  MPI_Comm link = parent_or_null(), comm = MPI_COMM_NULL;
  const bool spawned = link != MPI_COMM_NULL;
  int losses = 0;
  if (!spawned) comm = duplicate(WORLD);
  for (;;) {
    if (link != MPI_COMM_NULL) {
      MPI_Comm_set_errhandler(link, MPI_ERRORS_RETURN);
      CHECK_EQ(MPI_Intercomm_merge(link, comm == MPI_COMM_NULL, &comm), MPI_SUCCESS);
      MPI_Comm_free(&link);
    }
    CHECK_EQ(MPI_Bcast(&losses, 1, MPI_INT, 0, comm), MPI_SUCCESS);
    CHECK_EQ(sum_over(comm, 1), SIZE);
    if (losses++ == LOSSES) break;
    int flag = 1;
    MPIX_Comm_agree(comm, &flag);
    if (losses < SIZE && rank_in(comm) == 0) die();
    if (losses >= SIZE && rank_in(comm) == 1) raise(SIGKILL);
    CHECK_CLASS(MPI_Barrier(comm), MPIX_ERR_PROC_FAILED);
    replace_by_survivors(&comm);
    MPI_Comm rest = comm;
    link = spawn_children("spawn_restores_the_size", 1, rest);
    MPI_Comm_free(&rest);
  }
  MPI_Comm_free(&comm);
  if (spawned) end_child();
}

CASE(recovery_leaves_nothing_behind, "ULFM", RANKS(4), LOSES_RANKS | PROMISE) {
  return_errors();
  MPI_Comm comm = duplicate(WORLD);
  die_together(comm, me == 0);
  size_t before = 0;
  for (int round = 0; round < 400; ++round) {
    if (round == 100) before = mallinfo2().uordblks;
    if (round % ranks == me) MPIX_Comm_revoke(comm);
    replace_by_survivors(&comm);
  }
  CHECK(mallinfo2().uordblks < before + 50000);
  MPI_Comm_free(&comm);
}

#endif
