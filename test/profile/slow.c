// Programs that lose time in known ways. usage: slow SCENE
// A line's label, in a comment, lets the tests find its number.

#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int me, size, token;
static char large[16 << 20];

// A sleep stands for work, so that a loaded machine does not change who is late.
static void late(int rank) {
  if (me == rank) usleep(100 * 1000);
}

static void compute(long microseconds) {
  struct timespec start, now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
  do {
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  } while ((now.tv_sec - start.tv_sec) * 1000000 + (now.tv_nsec - start.tv_nsec) / 1000 <
           microseconds);
}

static void send(int to, int tag) { MPI_Send(&token, 1, MPI_INT, to, tag, WORLD); }

// Every rank is late at one site, so all wait equally long in the whole job.
static void collectives(void) {
  MPI_Comm backwards;
  MPI_Comm_split(WORLD, 0, -me, &backwards);
  MPI_Win win;
  int* base;
  MPI_Win_allocate(4, 4, MPI_INFO_NULL, WORLD, &base, &win);
  for (int step = 0, sum; step < 3; ++step) {
    late(1);
    MPI_Allreduce(&me, &sum, 1, MPI_INT, MPI_SUM, WORLD);  // allreduce
    late(3);
    MPI_Barrier(backwards);  // barrier
    late(2);
    MPI_Request request;
    MPI_Ibarrier(WORLD, &request);
    MPI_Wait(&request, IGNORE);  // ibarrier
    late(0);
    MPI_Win_fence(0, win);  // fence
  }
  MPI_Win_free(&win);
}

// Rank 3 is later than the root, but only the root holds the others up.
static void rooted(void) {
  int sum;
  MPI_Barrier(WORLD);
  for (int step = 0; step < 3; ++step) late(2);
  for (int step = 0; step < 9; ++step) late(3);
  if (me == 2) {
    MPI_Bcast(&token, 1, MPI_INT, 2, WORLD);
  } else {
    MPI_Bcast(&token, 1, MPI_INT, 2, WORLD);  // bcast
  }
  MPI_Reduce(&me, &sum, 1, MPI_INT, MPI_SUM, 0, WORLD);  // reduce
}

// Rank 2 comes last to the barrier, but only because rank 1 has held it up.
static void relayed(void) {
  for (int step = 0; step < 3; ++step) {
    for (int i = 0; i < 3; ++i) late(1);
    if (me == 1) send(2, 0);
    if (me == 2) MPI_Recv(&token, 1, MPI_INT, 1, 0, WORLD, IGNORE);
    if (me == 2) usleep(1000);
    MPI_Barrier(WORLD);  // relayed
  }
}

static void messages(void) {
  for (int step = 0; step < 3; ++step) {
    MPI_Barrier(WORLD);
    late(0);
    if (me > 0) MPI_Recv(&token, 1, MPI_INT, me - 1, 0, WORLD, IGNORE);  // chain
    if (me < size - 1) send(me + 1, 0);

    MPI_Barrier(WORLD);
    late(2);
    MPI_Request requests[3];
    int got[3];
    for (int i = 0; i < 3 && me == 0; ++i)
      MPI_Irecv(&got[i], 1, MPI_INT, MPI_ANY_SOURCE, i + 1, WORLD, &requests[i]);
    if (me == 0) MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);  // waitall
    if (me != 0) send(0, me);

    MPI_Barrier(WORLD);
    late(3);
    if (me == 1) MPI_Ssend(&token, 1, MPI_INT, 3, 9, WORLD);  // ssend
    if (me == 3) MPI_Recv(&token, 1, MPI_INT, 1, 9, WORLD, IGNORE);
  }
}

// Rank 1 spins, rank 2 naps between its polls, and rank 3 works between them.
static void polls(void) {
  MPI_Request request;
  int done = 0;
  if (me == 0) {
    for (int step = 0; step < 5; ++step) late(0);
    for (int rank = 1; rank < size; ++rank) send(rank, 0);
  } else if (me == 1) {
    MPI_Irecv(&token, 1, MPI_INT, 0, 0, WORLD, &request);
    while (!done) MPI_Test(&request, &done, IGNORE);  // spin
  } else {
    while (!done) {
      me == 2 ? (void)usleep(5000) : compute(5000);
      if (me == 2) MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &done, IGNORE);         // nap
      if (me == 3) MPI_Improbe(0, 1, WORLD, &done, &(MPI_Message){0}, IGNORE);  // work
      static int rounds;
      if (me == 3 && ++rounds == 60) break;
    }
    MPI_Recv(&token, 1, MPI_INT, 0, 0, WORLD, IGNORE);
  }
}

// The sender waits in MPI before the receiver comes, so the receiver only copies.
static void bulk(void) {
  for (int step = 0; step < 3; ++step) {
    late(1);
    if (me == 0) MPI_Send(large, sizeof large, MPI_BYTE, 1, 0, WORLD);          // bulk_send
    if (me == 1) MPI_Recv(large, sizeof large, MPI_BYTE, 0, 0, WORLD, IGNORE);  // bulk_receive
  }
}

static void paused(void) {
  MPI_Pcontrol(0);
  late(0);
  late(0);
  MPI_Barrier(WORLD);  // unseen
  if (me == 0) MPI_Send(large, 1, MPI_BYTE, 1, 0, WORLD);
  MPI_Pcontrol(1);
  if (me == 0) MPI_Send(large, 2, MPI_BYTE, 1, 0, WORLD);
  for (int i = 0; i < 2 && me == 1; ++i) MPI_Recv(large, 2, MPI_BYTE, 0, 0, WORLD, IGNORE);
  MPI_Barrier(WORLD);  // seen
}

static void imbalance(void) {
  MPI_Barrier(WORLD);
  for (int step = 0; step < 3; ++step) {
    late(1);
    MPI_Barrier(WORLD);  // before_end
  }
}

static void deadlocks(void) {
  imbalance();
  MPI_Recv(&token, 1, MPI_INT, (me + 1) % size, 0, WORLD, IGNORE);  // deadlock
}

static void never_ends(void) {
  imbalance();
  while (me == 2) sleep(1);
  MPI_Barrier(WORLD);  // never
}

static void aborts(void) {
  imbalance();
  late(0);
  if (me == 0) MPI_Abort(WORLD, 7);
  sleep(60);
}

static void crashes(void) {
  imbalance();
  late(0);
  if (me == 0) raise(SIGKILL);
  sleep(60);
}

// Each rank sends messages of 1 to 9 bytes to the next, in different ways.
static void all_ways(void) {
  MPI_Comm comm;
  MPI_Comm_split(WORLD, 0, -me, &comm);
  MPI_Comm_set_name(comm, "\"}\\\n$\\frac$ \xff \xc3\xa9");
  int rank;
  MPI_Comm_rank(comm, &rank);
  const int to = (rank + size - 1) % size, from = (rank + 1) % size;
  char in[3][16];
  MPI_Request requests[3];
  // These two have one envelope, and are completed in the other order.
  for (int i = 0; i < 2; ++i) MPI_Irecv(in[i], 16, MPI_BYTE, from, 0, comm, &requests[i]);
  MPI_Send(large, 1, MPI_BYTE, to, 0, comm);
  MPI_Ssend(large, 2, MPI_BYTE, to, 0, comm);
  for (int i = 1; i >= 0; --i) MPI_Wait(&requests[i], IGNORE);
  MPI_Sendrecv(large, 3, MPI_BYTE, to, 1, in, 16, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, comm,
               IGNORE);
  MPI_Sendrecv_replace(in, 4, MPI_BYTE, to, 2, from, 2, comm, IGNORE);

  MPI_Message message;
  MPI_Isend(large, 5, MPI_BYTE, to, 3, comm, &requests[0]);
  MPI_Mprobe(from, 3, comm, &message, IGNORE);
  MPI_Mrecv(in, 16, MPI_BYTE, &message, IGNORE);
  MPI_Wait(&requests[0], IGNORE);

  MPI_Send_init(large, 6, MPI_BYTE, to, 4, comm, &requests[0]);
  MPI_Recv_init(in, 16, MPI_BYTE, from, 4, comm, &requests[1]);
  for (int round = 0; round < 2; ++round) {
    MPI_Startall(2, requests);
    for (int count = 0, places[2]; count != MPI_UNDEFINED;)
      MPI_Waitsome(2, requests, &count, places, MPI_STATUSES_IGNORE);
  }
  for (int i = 0; i < 2; ++i) MPI_Request_free(&requests[i]);

  MPI_Isendrecv(large, 7, MPI_BYTE, to, 5, in[0], 16, MPI_BYTE, from, 5, comm, &requests[0]);
  MPI_Psend_init(large, 2, 4, MPI_BYTE, to, 5, comm, MPI_INFO_NULL, &requests[1]);
  MPI_Precv_init(in[1], 2, 4, MPI_BYTE, from, 5, comm, MPI_INFO_NULL, &requests[2]);
  MPI_Startall(2, &requests[1]);
  MPI_Pready_range(0, 1, requests[1]);
  for (int done = 0; !done;) MPI_Testall(3, requests, &done, MPI_STATUSES_IGNORE);
  for (int i = 1; i < 3; ++i) MPI_Request_free(&requests[i]);

  MPI_Irecv(in, 16, MPI_BYTE, from, 99, comm, &requests[0]);
  MPI_Cancel(&requests[0]);
  MPI_Irecv(in, 16, MPI_BYTE, from, 6, comm, &requests[1]);
  MPI_Send(large, 9, MPI_BYTE, MPI_PROC_NULL, 6, comm);
  MPI_Send(large, 9, MPI_BYTE, to, 6, comm);
  for (int i = 0, place; i < 2; ++i) MPI_Waitany(2, requests, &place, IGNORE);
}

static void* exchange_many(void* thread) {
  const int tag = (int)(size_t)thread, other = me ^ 1;
  char in[8];
  for (int step = 0; step < 200; ++step) {
    MPI_Request request;
    MPI_Irecv(in, sizeof in, MPI_BYTE, other, tag, WORLD, &request);
    MPI_Send(large, tag + 1, MPI_BYTE, other, tag, WORLD);  // many
    MPI_Wait(&request, IGNORE);
  }
  return NULL;
}

static void many(void) { exchange_many(NULL); }

static void threads(void) {
  pthread_t all[4];
  for (size_t i = 0; i < 4; ++i) pthread_create(&all[i], NULL, exchange_many, (void*)i);
  for (size_t i = 0; i < 4; ++i) pthread_join(all[i], NULL);
}

static void mistakes(void) {
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  if (MPI_Send(large, 1, MPI_BYTE, size, 0, WORLD) != MPI_ERR_RANK ||
      MPI_Send(large, 1, MPI_DATATYPE_NULL, 0, 0, WORLD) != MPI_ERR_TYPE ||
      MPI_Recv(large, 1, MPI_BYTE, 0, 0, MPI_COMM_NULL, IGNORE) != MPI_ERR_COMM ||
      MPI_Irecv(large, 1, MPI_BYTE, 0, 0, WORLD, NULL) == MPI_SUCCESS ||
      MPI_Wait(NULL, IGNORE) == MPI_SUCCESS ||
      MPI_Waitall(-1, NULL, MPI_STATUSES_IGNORE) == MPI_SUCCESS ||
      MPI_Iprobe(0, 0, WORLD, NULL, IGNORE) == MPI_SUCCESS) {
    exit(1);
  }
}

#define SCENE(name) \
  { #name, name }
static const struct {
  const char* name;
  void (*play)(void);
} scenes[] = {SCENE(collectives), SCENE(rooted),   SCENE(messages),  SCENE(polls),
              SCENE(bulk),        SCENE(paused),   SCENE(deadlocks), SCENE(never_ends),
              SCENE(aborts),      SCENE(crashes),  SCENE(all_ways),  SCENE(many),
              SCENE(threads),     SCENE(mistakes), SCENE(imbalance), SCENE(relayed)};

int main(int argc, char** argv) {
  int provided;
  const int threaded = strcmp(argv[1], "threads") == 0 || strcmp(argv[1], "deadlocks") == 0;
  MPI_Init_thread(&argc, &argv, threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  MPI_Comm_rank(WORLD, &me);
  MPI_Comm_size(WORLD, &size);
  for (size_t i = 0; i < sizeof scenes / sizeof *scenes; ++i) {
    if (strcmp(argv[1], scenes[i].name) != 0) continue;
    scenes[i].play();
    return MPI_Finalize();
  }
  return 2;
}
