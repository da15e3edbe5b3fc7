#include "harness/case.h"

#if HAVE_MPI_Session_init
static MPI_Session open_session(void) {
  MPI_Session session;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  return session;
}

static MPI_Comm communicator_of(MPI_Session session, const char* set) {
  MPI_Group group;
  MPI_Comm comm;
  MPI_Group_from_session_pset(session, set, &group);
  MPI_Comm_create_from_group(group, "weft.conform", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Group_free(&group);
  return comm;
}

static void use(MPI_Session session) {
  MPI_Comm all = communicator_of(session, "mpi://WORLD"),
           self = communicator_of(session, "mpi://SELF"), half;
  find_place(all);
  CHECK_EQ(sum_over(all, 1 << me), (1 << ranks) - 1);
  CHECK_EQ(sum_over(self, 5), 5);
  MPI_Comm_split(all, me % 2, 0, &half);
  CHECK_EQ(sum_over(half, 1), (ranks + 1 - me % 2) / 2);
  MPI_Comm_free(&half);
  MPI_Comm_free(&self);
  MPI_Comm_free(&all);
}

static void use_and_close(MPI_Session session) {
  use(session);
  MPI_Session_finalize(&session);
  CHECK(session == MPI_SESSION_NULL);
}

CASE(session_without_init, "11.3", RANKS(0, 3), STARTS_MPI) {
  MPI_Session session = open_session();
  int initialized = -1;
  MPI_Initialized(&initialized);
  CHECK_EQ(initialized, 0);
  use_and_close(session);
}

CASE(sessions_in_succession, "11.3", RANKS(2), STARTS_MPI) {
  for (int i = 0; i < 3; ++i) use_and_close(open_session());
}

CASE(sessions_around_the_world_model, "11.3", RANKS(2), STARTS_MPI) {
  MPI_Session before = open_session();
  MPI_Init(NULL, NULL);
  use_and_close(open_session());
  CHECK_EQ(sum_over(WORLD, 1), ranks);
  MPI_Finalize();
  use_and_close(before);
}

CASE(sessions_keep_apart, "11.3", RANKS(2), STARTS_MPI) {
  MPI_Session sessions[2] = {open_session(), open_session()};
  MPI_Comm comms[2];
  MPI_Request sends[2];
  const int values[2] = {10, 11};
  for (int i = 0; i < 2; ++i) comms[i] = communicator_of(sessions[i], "mpi://WORLD");
  find_place(comms[0]);
  for (int i = 0; i < 2; ++i) MPI_Isend(&values[i], 1, MPI_INT, right, 0, comms[i], &sends[i]);
  for (int i = 1; i >= 0; --i) CHECK_EQ(receive_int(left, 0, comms[i]), values[i]);
  for (int i = 0; i < 2; ++i) {
    MPI_Wait(&sends[i], MPI_STATUS_IGNORE);
    CHECK_EQ(sum_over(comms[i], 1), ranks);
    MPI_Comm_free(&comms[i]);
    MPI_Session_finalize(&sessions[i]);
  }
}

CASE(communicator_from_part_of_a_set, "7.4.2", RANKS(4)) {
  MPI_Session session = open_session();
  MPI_Group all, part;
  MPI_Comm comm;
  MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
  MPI_Group_incl(all, 3, (int[]){3, 2, 1}, &part);
  if (me != 0) {
    MPI_Comm_create_from_group(part, "part", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
    CHECK(rank_in(comm) == 3 - me && sum_over(comm, me) == 6);
    CHECK_CLASS(MPI_Send(&me, 1, MPI_INT, 3, 0, comm), MPI_ERR_RANK);
    MPI_Comm_free(&comm);
  }
  MPI_Group_free(&part);
  MPI_Group_free(&all);
  MPI_Session_finalize(&session);
}

CASE(process_sets, "11.3", RANKS(3), STARTS_MPI) {
  MPI_Info info = info_with("thread_level", "MPI_THREAD_MULTIPLE");
  MPI_Session session;
  int sets = 0, required = 0;
  MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
#if HAVE_MPI_Session_set_info
  CHECK_EQ(MPI_Session_set_info(session, info), MPI_SUCCESS);  // Open MPI's addition
#endif
  MPI_Info_free(&info);
  MPI_Session_get_info(session, &info);
  CHECK_INFO(info, "thread_level", "MPI_THREAD_MULTIPLE");
  MPI_Info_free(&info);
  MPI_Session_get_num_psets(session, MPI_INFO_NULL, &sets);
  for (int i = 0; i < sets; ++i) {
    int room = 0;
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, i, &room, NULL);
    char* name = blank(room);
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, i, &room, name);
    CHECK_EQ(strnlen(name, room) + 1, room);
    required += strcmp(name, "mpi://WORLD") == 0 || strcmp(name, "mpi://SELF") == 0;
    RELEASE(name);
  }
  CHECK_EQ(required, 2);
  MPI_Session_get_pset_info(session, "mpi://WORLD", &info);
  CHECK_INFO(info, "mpi_size", "3");
  MPI_Info_free(&info);
  use_and_close(session);
}

static int calls;
static MPI_Session watched;

static void count_call(MPI_Session* session, int* code, ...) {
  CHECK(*session == watched && *code != MPI_SUCCESS);
  ++calls;
}

CASE(session_error_handlers, "9.3", RANKS(1), STARTS_MPI) {
  MPI_Errhandler handler, found;
  MPI_Session_create_errhandler(count_call, &handler);
  MPI_Session_init(MPI_INFO_NULL, handler, &watched);
  MPI_Session_get_errhandler(watched, &found);
  CHECK(found == handler);
  MPI_Errhandler_free(&found);
  MPI_Errhandler_free(&handler);
  CHECK_EQ(MPI_Session_call_errhandler(watched, MPI_ERR_OTHER), MPI_SUCCESS);
  CHECK_EQ(calls, 1);
  MPI_Session_set_errhandler(watched, MPI_ERRORS_RETURN);
  MPI_Session_call_errhandler(watched, MPI_ERR_OTHER);
  CHECK_EQ(calls, 1);
  use_and_close(watched);
}
#endif
