// neighbours SCENE: rank 0 works on rank 1's created and dynamic windows, and checks every value.
//
// stopped  Rank 1 is stopped by a signal meanwhile, so that none of its threads can help.
// refused  Rank 1 sleeps, and the kernel refuses rank 0's copies after each number of them in turn.
// torn     Rank 1 is stopped, and the kernel refuses in the middle of an accumulate.

#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define REQUIRE(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "line %d: not %s\n", __LINE__, #condition), exit(1)))

enum { LONG = 30000, COUNTERS = 3, INTS = 2 * LONG + COUNTERS };

static int copies_left = -1, refusals;

static ssize_t copy(long call, pid_t pid, const struct iovec* here, unsigned long here_count,
                    const struct iovec* there, unsigned long there_count) {
  // The library proves a process number with a read of eight bytes.
  if (here->iov_len != 8 && copies_left == 0) {
    ++refusals;
    errno = EFAULT;
    return -1;
  }
  copies_left -= copies_left > 0;
  return syscall(call, pid, here, here_count, there, there_count, 0);
}

ssize_t process_vm_readv(pid_t pid, const struct iovec* here, unsigned long here_count,
                         const struct iovec* there, unsigned long there_count,
                         unsigned long flags) {
  return copy(SYS_process_vm_readv, pid, here, here_count, there, there_count);
}

ssize_t process_vm_writev(pid_t pid, const struct iovec* here, unsigned long here_count,
                          const struct iovec* there, unsigned long there_count,
                          unsigned long flags) {
  return copy(SYS_process_vm_writev, pid, here, here_count, there, there_count);
}

static int threads(void) {
  int count = 0;
  DIR* folder = opendir("/proc/self/task");
  for (const struct dirent* entry; (entry = readdir(folder)) != NULL;)
    count += *entry->d_name != '.';
  closedir(folder);
  return count;
}

static void await_stop(pid_t pid) {
  char path[64], state = 'R';
  snprintf(path, sizeof path, "/proc/%d/stat", pid);
  for (; state != 'T'; usleep(1000)) {
    FILE* file = fopen(path, "r");
    REQUIRE(fscanf(file, "%*d %*s %c", &state) == 1);
    fclose(file);
  }
}

// It leaves 3 * i at place 2 * i, -i beside it, and the counters at 3, 7 and 1.
static void operate(MPI_Win win, MPI_Aint start) {
  static int out[2 * LONG], in[2 * LONG];
  const MPI_Aint counters = start + 2 * LONG * sizeof(int);
  const int one = 1, zero = 0, seven = 7;
  int old[4] = {-1, -1, -1, -1};
  MPI_Datatype even;
  MPI_Type_vector(LONG, 1, 2, MPI_INT, &even);
  MPI_Type_commit(&even);
  for (int i = 0; i < LONG; ++i) out[2 * i] = i, out[2 * i + 1] = -i;
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
  for (int i = 0; i < 3; ++i) MPI_Fetch_and_op(&one, &old[i], MPI_INT, 1, counters, MPI_SUM, win);
  MPI_Compare_and_swap(&seven, &zero, &old[3], MPI_INT, 1, counters + sizeof(int), win);
  MPI_Put(&one, 1, MPI_INT, 1, counters + 2 * sizeof(int), 1, MPI_INT, win);
  MPI_Win_flush(1, win);
  REQUIRE(old[0] == 0 && old[1] == 1 && old[2] == 2 && old[3] == 0);
  MPI_Put(out, 2 * LONG, MPI_INT, 1, start, 2 * LONG, MPI_INT, win);
  MPI_Win_unlock(1, win);

  MPI_Win_lock_all(0, win);
  if (copies_left < 0) {
    for (int i = 0; i < 2; ++i) MPI_Accumulate(out, 1, even, 1, start, 1, even, MPI_SUM, win);
  } else {
    // Each piece is one system call, since one that is refused halfway is an error.
    for (int i = 0; i < LONG; ++i) in[2 * i] = 2 * i, in[2 * i + 1] = 0;
    MPI_Accumulate(in, 2 * LONG, MPI_INT, 1, start, 2 * LONG, MPI_INT, MPI_SUM, win);
  }
  MPI_Win_flush_all(win);
  MPI_Get(in, LONG, MPI_INT, 1, start, 1, even, win);
  MPI_Win_unlock_all(win);
  for (int i = 0; i < LONG; ++i) REQUIRE(in[i] == 3 * i);
  MPI_Type_free(&even);
}

static void tear(int me) {
  enum { RUNS = 1000 };
  static int own[2 * RUNS], ones[RUNS];
  MPI_Win win;
  MPI_Datatype even;
  pid_t pid = getpid();
  MPI_Type_vector(RUNS, 1, 2, MPI_INT, &even);
  MPI_Type_commit(&even);
  MPI_Win_create(own, sizeof own, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  MPI_Bcast(&pid, 1, MPI_INT, 1, MPI_COMM_WORLD);
  if (me == 1) raise(SIGSTOP);
  if (me == 0) {
    for (int i = 0; i < RUNS; ++i) ones[i] = 1;
    await_stop(pid);
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);
    copies_left = 3;
    MPI_Accumulate(ones, RUNS, MPI_INT, 1, 0, 1, even, MPI_SUM, win);
    REQUIRE(MPI_Win_unlock(1, win) == MPI_ERR_OTHER);
    kill(pid, SIGCONT);
  }
  MPI_Win_free(&win);
  REQUIRE(me != 1 || (own[0] == 1 && own[2 * RUNS - 2] == 0));
}

static void play(int me, int dynamic, int stops, int copies) {
  static int own[INTS];
  MPI_Win win;
  MPI_Aint start = 0;
  pid_t pid = getpid();
  memset(own, 0, sizeof own);
  const int threads_before = threads();
  if (dynamic) {
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_attach(win, own, sizeof own);
    MPI_Get_address(own, &start);
  } else {
    MPI_Win_create(own, sizeof own, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  }
  REQUIRE(threads() <= threads_before);
  MPI_Bcast(&start, 1, MPI_AINT, 1, MPI_COMM_WORLD);
  MPI_Bcast(&pid, 1, MPI_INT, 1, MPI_COMM_WORLD);
  if (me == 1) stops ? raise(SIGSTOP) : usleep(20000);
  if (me == 0) {
    if (stops) await_stop(pid);
    copies_left = copies;
    operate(win, start);
    copies_left = -1;
    if (stops) kill(pid, SIGCONT);
  }
  MPI_Win_free(&win);
  for (int i = 0; me == 1 && i < LONG; ++i) REQUIRE(own[2 * i] == 3 * i && own[2 * i + 1] == -i);
  REQUIRE(me != 1 || (own[2 * LONG] == 3 && own[2 * LONG + 1] == 7 && own[2 * LONG + 2] == 1));
}

int main(int argc, char** argv) {
  int me;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  if (strcmp(argv[1], "torn") == 0) tear(me);
  for (int dynamic = 0; dynamic < 2; ++dynamic) {
    if (strcmp(argv[1], "stopped") == 0) play(me, dynamic, 1, -1);
    for (int copies = 0; strcmp(argv[1], "refused") == 0 && copies < 20; ++copies)
      play(me, dynamic, 0, copies);
  }
  if (me == 0) printf("%d\n", refusals);
  MPI_Finalize();
}
