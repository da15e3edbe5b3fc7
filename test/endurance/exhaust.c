// exhaust memory|descriptors|wake: uses up the resource, and prints what MPI then says.

#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static void show(int code) {
  char sentence[MPI_MAX_ERROR_STRING];
  int length;
  MPI_Error_string(code, sentence, &length);
  puts(sentence);
}

static void run_out_of_memory(int me) {
  static char message[60000];
  void* block;
  MPI_Win win;
  setrlimit(RLIMIT_AS, &(struct rlimit){300 << 20, 300 << 20});
  show(MPI_Alloc_mem(1 << 30, MPI_INFO_NULL, &block));
  show(MPI_Win_allocate(1 << 30, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &block, &win));
  // No call could return this error: the messages are nobody's yet.
  MPI_Barrier(MPI_COMM_WORLD);
  while (me == 1) MPI_Send(message, sizeof message, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  MPI_Recv(NULL, 0, MPI_BYTE, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void run_out_of_descriptors(int me) {
  char port[MPI_MAX_PORT_NAME];
  MPI_File file;
  // A rank's first sleep takes a descriptor, and no call could return that error.
  for (int late = 0; late < 2; ++late) {
    if (me == late) usleep(300000);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64});
  while (open("/dev/null", O_RDONLY) >= 0) {
  }
  show(MPI_Open_port(MPI_INFO_NULL, port));
  show(MPI_File_open(MPI_COMM_WORLD, "/dev/null", MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
}

// Rank 0 has had no need of a socket yet when it finds rank 1 asleep.
static void wake_without_descriptors(int me) {
  for (int tag = 0; tag < 3; ++tag) {
    if (me == 1 && tag == 0) usleep(100000);
    if (me == 1) MPI_Recv(&me, 0, MPI_INT, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (me == 0 && tag < 2) MPI_Send(&me, 0, MPI_INT, 1, tag, MPI_COMM_WORLD);
  }
  if (me == 1) return;
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
  usleep(400000);
  printf("%d\n", MPI_Send(&me, 0, MPI_INT, 1, 2, MPI_COMM_WORLD));
  setrlimit(RLIMIT_NOFILE, &limit);
}

int main(int argc, char** argv) {
  int me;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  if (strcmp(argv[1], "memory") == 0) run_out_of_memory(me);
  if (strcmp(argv[1], "descriptors") == 0) run_out_of_descriptors(me);
  if (strcmp(argv[1], "wake") == 0) wake_without_descriptors(me);
  return MPI_Finalize();
}
