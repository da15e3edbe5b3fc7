// crasher HOW: rank 1 fails in that way. Each line that a test looks for is marked.

#include <dlfcn.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int* volatile nowhere = (int*)8;

static void write_nowhere(void) {
  *nowhere = 1;  // segv
}

static void add_badly(void* in, void* inout, int* count, MPI_Datatype* type) {
  *nowhere = 2;  // callback
}

static int recurse(int depth) {
  volatile char room[1000] = {0};
  return depth < 0 ? 0 : recurse(depth + 1) + room[0];  // overflow
}

static void damage_stack(void) {
  ((void**)__builtin_frame_address(0))[1] = (void*)0x1234;
  abort();  // damaged
}

static void own_handler(int signal) {
  puts("own handler");
  _exit(42);
}

static void show_handlers(void) {
  struct sigaction action;
  stack_t stack;
  sigaction(SIGSEGV, NULL, &action);
  sigaltstack(NULL, &stack);
  printf("%s\n", action.sa_handler == SIG_DFL && stack.ss_flags == SS_DISABLE ? "none" : "some");
}

static void fail(const char* how) {
  int values[2] = {0};
  MPI_Op op;
  MPI_Op_create(add_badly, 1, &op);
  if (strcmp(how, "abort") == 0) abort();                                               // abort
  if (strcmp(how, "mpi-abort") == 0) MPI_Abort(MPI_COMM_WORLD, 7);                      // mpi-abort
  if (strcmp(how, "error") == 0) MPI_Send(values, 1, MPI_INT, 99, 0, MPI_COMM_WORLD);   // error
  if (strcmp(how, "buffer") == 0) MPI_Send(nowhere, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);  // buffer
  if (strcmp(how, "callback") == 0) MPI_Reduce_local(values, values + 1, 1, MPI_INT, op);
  if (strcmp(how, "overflow") == 0) recurse(0);
  if (strcmp(how, "damaged") == 0) damage_stack();
  if (strstr(how, ".so") != NULL) dlopen(how, RTLD_NOW);
  if (strcmp(how, "late-handler") == 0) signal(SIGSEGV, own_handler);
  if (strcmp(how, "child") == 0 && fork() != 0 && wait(NULL) > 0) exit(3);
  write_nowhere();
}

int main(int argc, char** argv) {
  int rank = 0;
  if (strcmp(argv[1], "early-handler") == 0) signal(SIGSEGV, own_handler);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (strcmp(argv[1], "show") == 0) show_handlers();
  if (rank == 1) fail(argv[1]);  // main
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return 0;
}
