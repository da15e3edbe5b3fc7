// mortal MODE: a job whose rank 1 dies, or only seems to, in the way that the mode names.

#include <dirent.h>
#include <mpi-ext.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char* mode;
static int rank;

static int is(const char* name) { return strcmp(mode, name) == 0; }

static int open_descriptors(void) {
  int count = 0;
  DIR* folder = opendir("/proc/self/fd");
  while (readdir(folder) != NULL) ++count;
  closedir(folder);
  return count;
}

static void end_rank(void) {
  if (is("exit")) exit(3);
  if (is("crash")) raise(SIGSEGV);
  if (is("abort_self")) MPI_Abort(MPI_COMM_SELF, 4);
  if (is("abort")) MPI_Abort(MPI_COMM_WORLD, 5);
  if (is("fork") && fork() == 0) {
    close(STDOUT_FILENO), close(STDERR_FILENO);
    sleep(20);
    _exit(0);
  }
  if (is("stop")) {
    printf("stopping %d\n", getpid());
    raise(SIGSTOP);
    return;
  }
  printf("dying at %f\n", MPI_Wtime());
  fflush(stdout);
  raise(SIGKILL);
}

// The last process dies and is replaced, again and again.
static void replace_ranks(char** argv, MPI_Comm link) {
  enum { ROUNDS = 12 };
  MPI_Comm comm = MPI_COMM_WORLD;
  int before = 0;
  for (int round = 0;; ++round) {
    if (link != MPI_COMM_NULL) {
      MPI_Comm_set_errhandler(link, MPI_ERRORS_RETURN);
      MPI_Intercomm_merge(link, round == 0, &comm);
      MPI_Comm_free(&link);
    }
    int size, flag = 1;
    MPI_Bcast(&round, 1, MPI_INT, 0, comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPIX_Comm_agree(comm, &flag);
    if (round == 2) before = open_descriptors();
    if (round == ROUNDS) {
      if (rank == 0) printf("size %d, more descriptors %d\n", size, open_descriptors() - before);
      MPI_Comm_free(&comm);
      return;
    }
    if (rank == size - 1) raise(SIGKILL);
    MPI_Comm survivors;
    MPIX_Comm_shrink(comm, &survivors);
    if (comm != MPI_COMM_WORLD) MPI_Comm_free(&comm);
    MPI_Comm_spawn(argv[0], argv + 1, 1, MPI_INFO_NULL, 0, survivors, &link, MPI_ERRCODES_IGNORE);
    MPI_Comm_free(&survivors);
  }
}

// Its ranks exit one by one, with no MPI_Finalize.
static int with_a_session(void) {
  MPI_Session session;
  MPI_Group world;
  MPI_Comm comm, survivors;
  int flag = 1, size;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
  MPI_Comm_create_from_group(world, "all", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
  MPI_Comm_rank(comm, &rank);
  MPIX_Comm_agree(comm, &flag);
  if (rank == 1) raise(SIGKILL);
  MPIX_Comm_shrink(comm, &survivors);
  MPI_Comm_size(survivors, &size);
  if (MPI_Barrier(survivors) == MPI_SUCCESS) printf("%d survive\n", size);
  return MPI_Session_finalize(&session);
}

int main(int argc, char** argv) {
  mode = argv[1];
  if (is("session")) return with_a_session();
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (is("handler")) {
    char name[64];
    int found;
    MPI_Info_get_string(MPI_INFO_ENV, "mpi_initial_errhandler", &(int){sizeof name}, name, &found);
    printf("%s %d\n", name, MPI_Send(&rank, 1, MPI_INT, 99, 0, MPI_COMM_WORLD) == MPI_ERR_RANK);
    return MPI_Finalize();
  }
  if (!is("fatal")) MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  if (is("replace")) {
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    replace_ranks(argv, parent);
    return MPI_Finalize();
  }

  // Enough for a host's ranks to meet in shared memory.
  for (int turn = 0; is("late") && turn < 100; ++turn) MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win win = MPI_WIN_NULL;
  if (is("window")) {
    MPI_Win_create(&rank, sizeof rank, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPIX_Comm_agree(MPI_COMM_WORLD, &(int){1});
  }
  if (rank == 1 || is("all")) end_rank();
  const int code = MPI_Barrier(MPI_COMM_WORLD);
  printf("%s at %f\n",
         code == MPI_SUCCESS           ? "whole"
         : code == MPI_ERR_PROC_FAILED ? "failed"
                                       : "?",
         MPI_Wtime());
  if (is("window") && rank == 0) MPI_Win_free(&win);
  MPI_Finalize();
  return is("status") && rank == 2 ? 7 : 0;
}
