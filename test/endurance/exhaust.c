// exhaust memory|descriptors|wake: uses up the resource, and prints what MPI then says.
// exhaust share: allocates a window, and prints whether it got shared memory.
// exhaust starve RANK RESOURCE: that rank lacks it; rank 0 prints which calls got shared memory.
// RESOURCE is a number of descriptors that are left, "address-space" or "room-for-one-part".

#include <fcntl.h>
#include <malloc.h>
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
  // One rank connects first. If both did, one connection would close later and free a descriptor.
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

#define REQUIRE(condition) ((condition) ? (void)0 : give_up(#condition))

static void give_up(const char* condition) {
  fprintf(stderr, "%s is false\n", condition);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static int own_maps;

// Prints the name if the ranks have mapped memory that has it. They must agree.
static void show_if_mapped(int me, const char* name) {
  static char maps[1 << 18];
  ssize_t size = 0;
  for (ssize_t n; (n = pread(own_maps, maps + size, sizeof maps - 1 - size, size)) > 0;) size += n;
  maps[size] = 0;
  int mapped = strstr(maps, name) != NULL, anywhere;
  MPI_Allreduce(&mapped, &anywhere, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  REQUIRE(mapped == anywhere);
  if (me == 0 && mapped) puts(name);
}

static void leave_descriptors(int left) {
  enum { LIMIT = 64 };
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT});
  while (dup(1) >= 0) {
  }
  while (left > 0) close(LIMIT - left--);
}

// The heap and the stack grow first, so that only mappings fail.
static void leave_address_space(long bytes) {
  volatile char stack[1 << 19];
  stack[0] = 0;
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  void* volatile heap = malloc(8 << 20);
  free(heap);
  long pages = 0;
  FILE* sizes = fopen("/proc/self/statm", "r");
  REQUIRE(fscanf(sizes, "%ld", &pages) == 1);
  fclose(sizes);
  const rlim_t limit = pages * getpagesize() + bytes;
  setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit});
}

static void use_shm_collective(int me, int ranks) {
  for (int turn = 0; turn < 1000; ++turn) {
    int sum;
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Allreduce(&turn, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    REQUIRE(sum == turn * ranks);
  }
  show_if_mapped(me, "weft-coll");
}

static void use_window(int me, int ranks, MPI_Aint bytes) {
  int* own;
  MPI_Win win;
  MPI_Win_allocate(bytes, sizeof *own, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win);
  MPI_Win_fence(0, win);
  MPI_Put(&me, 1, MPI_INT, (me + 1) % ranks, 0, 1, MPI_INT, win);
  if (me == 2) usleep(50000);  // The others sleep.
  MPI_Win_fence(0, win);
  REQUIRE(*own == (me + ranks - 1) % ranks);
  show_if_mapped(me, "weft-window");
  MPI_Win_free(&win);
}

static void use_shared_pointer(int me, int ranks) {
  MPI_File file;
  MPI_Offset position;
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  MPI_File_open(MPI_COMM_WORLD, "/dev/null", MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  MPI_File_write_shared(file, "abc", 3, MPI_CHAR, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_File_get_position_shared(file, &position);
  REQUIRE(position == 3 * ranks);
  show_if_mapped(me, "weft-file");
  MPI_File_close(&file);
}

static void starve(int me, int ranks, int victim, const char* resource) {
  enum { LARGE_PART = 128 << 20 };
  const int large = strcmp(resource, "room-for-one-part") == 0;
  const int opens_file = strcmp(resource, "0") != 0;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  // Every link is made before the shortage.
  MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INT, calloc(ranks, sizeof(int)), 1, MPI_INT, MPI_COMM_WORLD);
  if (me == victim && (large || strcmp(resource, "address-space") == 0)) {
    leave_address_space(large ? 2L * LARGE_PART : 0);
  } else if (me == victim) {
    leave_descriptors(atoi(resource));
  }
  use_shm_collective(me, ranks);
  if (opens_file) use_shared_pointer(me, ranks);
  use_window(me, ranks, large ? LARGE_PART : 64);
}

int main(int argc, char** argv) {
  int me, ranks;
  own_maps = open("/proc/self/maps", O_RDONLY);
  MPI_Init(&argc, &argv);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  if (strcmp(argv[1], "memory") == 0) run_out_of_memory(me);
  if (strcmp(argv[1], "descriptors") == 0) run_out_of_descriptors(me);
  if (strcmp(argv[1], "wake") == 0) wake_without_descriptors(me);
  if (strcmp(argv[1], "share") == 0) use_window(me, ranks, 64);
  if (strcmp(argv[1], "starve") == 0) starve(me, ranks, atoi(argv[2]), argv[3]);
  return MPI_Finalize();
}
