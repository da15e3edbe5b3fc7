// What may befall a file while it is written. usage: hazards HAZARD FILE
#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUIRE(holds) ((holds) ? (void)0 : (fprintf(stderr, "line %d\n", __LINE__), exit(1)))

enum { ITEMS = 100000 };
static double out[ITEMS], in[ITEMS];

static int is_mapped(const char* name) {
  char line[8192];
  int found = 0;
  FILE* maps = fopen("/proc/self/maps", "r");
  while (fgets(line, sizeof line, maps)) found |= strstr(line, name) != NULL;
  fclose(maps);
  return found;
}

static MPI_File open_strided(const char* name, int mode) {
  MPI_File file;
  MPI_Datatype every_third;
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_CREATE | mode, MPI_INFO_NULL, &file);
  MPI_Type_create_resized(MPI_DOUBLE, 0, 3 * sizeof(double), &every_third);
  MPI_Type_commit(&every_third);
  MPI_File_set_view(file, 0, MPI_DOUBLE, every_third, "native", MPI_INFO_NULL);
  return file;
}

static void check_written(MPI_File file, int count) {
  MPI_File_read_at(file, 0, in, count, MPI_DOUBLE, MPI_STATUS_IGNORE);
  REQUIRE(memcmp(in, out, count * sizeof(double)) == 0);
}

static void fill_the_disk(const char* name) {
  MPI_File file = open_strided(name, MPI_MODE_RDWR);
  MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
  MPI_Status status;
  int error_class, count;
  MPI_Error_class(MPI_File_write(file, out, ITEMS, MPI_DOUBLE, &status), &error_class);
  MPI_Get_count(&status, MPI_DOUBLE, &count);
  REQUIRE(error_class == MPI_ERR_NO_SPACE && count > 1000 && count < ITEMS && is_mapped(name));
  check_written(file, count);
  MPI_File_close(&file);
}

static void write_while_truncated(const char* name) {
  MPI_File file = open_strided(name, MPI_MODE_WRONLY);
  const pid_t parent = getpid(), child = fork();
  while (child == 0) {
    if (truncate(name, 0) != 0 || getppid() != parent) _exit(1);
    usleep(300);
  }
  for (int round = 0; round < 10; ++round) {
    MPI_File_write_at(file, 0, out, ITEMS, MPI_DOUBLE, MPI_STATUS_IGNORE);
  }
  kill(child, SIGKILL);
  waitpid(child, NULL, 0);
  MPI_File_write_at(file, 0, out, ITEMS, MPI_DOUBLE, MPI_STATUS_IGNORE);
  REQUIRE(is_mapped(name));
  MPI_File_close(&file);
  REQUIRE(!is_mapped(name));
  file = open_strided(name, MPI_MODE_RDWR);
  check_written(file, ITEMS);
  MPI_File_close(&file);
}

// A child holds a lock on the file for so long.
static MPI_File open_locked(const char* name, unsigned seconds) {
  MPI_File file = open_strided(name, MPI_MODE_RDWR);
  MPI_File_set_atomicity(file, 1);
  const int holder = open(name, O_RDWR);
  REQUIRE(fcntl(holder, F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK}) == 0);
  if (fork() == 0) _exit((int)sleep(seconds));
  close(holder);
  return file;
}

// The wait is longer than a deadlock takes to be reported.
static void wait_for_a_lock(const char* name) {
  MPI_File file = open_locked(name, 3);
  MPI_Request request;
  MPI_File_iwrite(file, out, ITEMS, MPI_DOUBLE, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  check_written(file, ITEMS);
  MPI_File_close(&file);
}

static void forget_a_write(const char* name) {
  MPI_Request request;
  MPI_File_iwrite(open_locked(name, 1), out, ITEMS, MPI_DOUBLE, &request);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  for (int i = 0; i < ITEMS; ++i) out[i] = i + 1;
  if (strcmp(argv[1], "full") == 0) fill_the_disk(argv[2]);
  if (strcmp(argv[1], "truncated") == 0) write_while_truncated(argv[2]);
  if (strcmp(argv[1], "locked") == 0) wait_for_a_lock(argv[2]);
  if (strcmp(argv[1], "forgotten") == 0) forget_a_write(argv[2]);
  puts("ok");
  return MPI_Finalize();
}
