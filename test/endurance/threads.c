// threads SCENE: what a rank's other threads do, Weft's own included, holds up no call.

#define _GNU_SOURCE
#include <dirent.h>
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

enum { CELLS = 4000 };
static int me, ranks, cells[CELLS], ones[CELLS];
static atomic_int stop, yields;

int sched_yield(void) {
  ++yields;
  return (int)syscall(SYS_sched_yield);
}

static void finalize(void) {
  int over = 0;
  MPI_Finalized(&over);
  if (!over) MPI_Finalize();
}

static int fork_children(void) {
  for (int i = 0, status = 0; i < 200; ++i) {
    usleep(1000);
    if (fork() == 0) alarm(20), exit(0);
    wait(&status);
    if (status != 0) return status;
  }
  return 0;
}

// Weft's thread serves the window while rank 0 forks.
static int fork_beside_window(void) {
  MPI_Win win;
  int outcome = 0;
  MPI_Win_create(cells, sizeof cells, sizeof *cells, MPI_INFO_NULL, WORLD, &win);
  if (me == 0) {
    outcome = fork_children();
    MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
  } else {
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
    for (int over = 0; !over; MPI_Iprobe(0, 0, WORLD, &over, MPI_STATUS_IGNORE)) {
      for (int i = 0; i < 20; ++i)
        MPI_Accumulate(ones, CELLS, MPI_INT, 0, 0, CELLS, MPI_INT, MPI_SUM, win);
      MPI_Win_flush(0, win);
    }
    MPI_Win_unlock(0, win);
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Win_free(&win);
  return outcome;
}

static void* talk_to_self(void* unused) {
  while (!stop) {
    MPI_Sendrecv(ones, CELLS, MPI_INT, me, 1, cells, CELLS, MPI_INT, me, 1, WORLD,
                 MPI_STATUS_IGNORE);
  }
  return unused;
}

static int threads_fork(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, talk_to_self, NULL);
  const int outcome = me == 0 ? fork_children() : 0;
  stop = 1;
  pthread_join(thread, NULL);
  return outcome;
}

// A yield would hand a computing thread the rest of a time slice.
static int threads_test(void) {
  MPI_Request request;
  MPI_Irecv(NULL, 0, MPI_INT, me, 0, WORLD, &request);
  yields = 0;
  for (int i = 0, done = 0; i < 10000; ++i) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  const int outcome = yields;
  MPI_Send(NULL, 0, MPI_INT, me, 0, WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return outcome;
}

static int count_threads(void) {
  int count = 0;
  DIR* folder = opendir("/proc/self/task");
  for (const struct dirent* entry; (entry = readdir(folder)) != NULL;)
    count += entry->d_name[0] != '.';
  closedir(folder);
  return count;
}

// Traffic that fills no ring or socket starts no thread.
static int no_backlog(void) {
  const int before = count_threads();
  for (int i = 0; i < 1000; ++i) {
    MPI_Sendrecv_replace(cells, i, MPI_INT, 1 - me, 0, 1 - me, 0, WORLD, MPI_STATUS_IGNORE);
    if (count_threads() != before) return 1;
  }
  return 0;
}

int main(int argc, char** argv) {
  const char* scene = argv[1];
  int level = strncmp(scene, "threads", 7) == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  MPI_Init_thread(&argc, &argv, level, &level);
  atexit(finalize);
  MPI_Comm_rank(WORLD, &me);
  MPI_Comm_size(WORLD, &ranks);
  const int outcome = strcmp(scene, "fork_beside_window") == 0 ? fork_beside_window()
                      : strcmp(scene, "threads_fork") == 0     ? threads_fork()
                      : strcmp(scene, "threads_test") == 0     ? threads_test()
                      : strcmp(scene, "no_backlog") == 0       ? no_backlog()
                                                               : -1;
  printf("%d\n", outcome);
  return 0;
}
