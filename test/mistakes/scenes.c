/* Usage: scenes right|wrong SCENE...
 *
 * Each scene is a program for three ranks that is correct or has one mistake. A comment of the form
 * "@NAME" marks the calls that the finding NAME must give as its sides. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define INT MPI_INT
#define REQUIRE(condition) ((condition) ? (void)0 : failed(__LINE__))

static int wrong, me;
static int a[64], b[64];
static MPI_Request r[4];

static void failed(int line) {
  fprintf(stderr, "wrong result at line %d\n", line);
  abort();
}

static MPI_Datatype committed(MPI_Datatype* type) {
  MPI_Type_commit(type);
  return *type;
}

static MPI_Datatype record(MPI_Datatype first, MPI_Datatype second) {
  MPI_Datatype type;
  MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){first, second},
                         &type);
  return committed(&type);
}

static void types(void) {
  MPI_Datatype got = wrong ? MPI_FLOAT : INT;
  for (int turn = 0; turn < 3; ++turn) {
    if (me == 0) MPI_Send(a, 4, INT, 1 + turn % 2, 0, WORLD);         /* @types */
    if (me == 1 + turn % 2) MPI_Recv(b, 9, got, 0, 0, WORLD, IGNORE); /* @types */
  }
  got = wrong ? MPI_BYTE : MPI_PACKED;
  if (me == 0) MPI_Send(a, 4, INT, 1, 0, WORLD);          /* @bytes */
  if (me == 1) MPI_Recv(b, 16, got, 0, 0, WORLD, IGNORE); /* @bytes */

  MPI_Datatype t = wrong && me == 1 ? record(MPI_DOUBLE, INT) : record(INT, MPI_DOUBLE);
  if (me == 0) MPI_Send(a, 2, t, 1, 0, WORLD);         /* @records */
  if (me == 1) MPI_Recv(b, 3, t, 0, 0, WORLD, IGNORE); /* @records */
  MPI_Type_free(&t);
}

/* Messages with one envelope and several types, which a wrong pairing would mix up. */
static void pairing(void) {
  MPI_Datatype t = record(INT, MPI_DOUBLE);
  MPI_Message message;
  int cancelled = 0;
  if (me == 0) {
    MPI_Status status;
    MPI_Issend(a, 1, MPI_CHAR, 1, 5, WORLD, r);
    MPI_Cancel(r);
    MPI_Wait(r, &status);
    MPI_Test_cancelled(&status, &cancelled);
    REQUIRE(cancelled);
  }
  MPI_Barrier(WORLD);
  if (me == 0) {
    a[0] = 77;
    MPI_Send(a, 1, INT, 1, 5, WORLD);
    MPI_Send(a, 1, MPI_FLOAT, 1, 5, WORLD);
    MPI_Isend(a, 1, MPI_2INT, 1, 5, WORLD, r + 1);
    MPI_Send(a, 0, MPI_CHAR, 1, 5, WORLD);
    MPI_Isend(a, 1, INT, 1, 5, WORLD, r);
    MPI_Request_free(r);
    MPI_Send(a, 1, MPI_SHORT, 1, 5, WORLD);
    MPI_Wait(r + 1, IGNORE);
  } else if (me == 1) {
    MPI_Irecv(b + 40, 1, MPI_CHAR, 2, 5, WORLD, r + 2);
    MPI_Irecv(b, 1, t, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, r);
    MPI_Irecv(b + 8, 1, MPI_FLOAT, 0, 5, WORLD, r + 1);
    MPI_Mprobe(0, 5, WORLD, &message, IGNORE);
    MPI_Recv(b + 16, 1, MPI_DOUBLE, 0, 5, WORLD, IGNORE);
    MPI_Irecv(b + 32, 1, INT, 0, 5, WORLD, r + 3);
    MPI_Request_free(r + 3);
    MPI_Recv(b + 16, 1, MPI_SHORT, 0, 5, WORLD, IGNORE);
    MPI_Mrecv(b + 24, 2, INT, &message, IGNORE);
    MPI_Cancel(r + 2);
    MPI_Waitall(3, r, MPI_STATUSES_IGNORE);
    REQUIRE(b[0] == 77 && b[24] == 77 && b[32] == 77);
  }
  MPI_Type_free(&t);
}

static void arguments(void) {
  MPI_Allreduce(a, b, 1, INT, wrong && me == 2 ? MPI_MAX : MPI_SUM, WORLD); /* @op */
  MPI_Bcast(a, 1, wrong && me == 1 ? MPI_FLOAT : INT, 0, WORLD);            /* @bcast */
  int counts[] = {2, 2, 2}, places[] = {0, 2, 4}, count = wrong && me == 2 ? 1 : 2;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Gatherv(a, count, INT, b, counts, places, INT, 1, WORLD); /* @short */
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

static void collectives(void) {
  int counts[] = {1, 1, 1}, places[] = {0, 1, 2}, sizes[] = {4, 4, 4}, bytes[] = {0, 4, 8};
  b[me] = me;
  MPI_Iallgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, b, counts, places, INT, WORLD, r);
  MPI_Wait(r, IGNORE);
  REQUIRE(b[0] == 0 && b[1] == 1 && b[2] == 2);
  MPI_Alltoallv(a, counts, places, INT, b, sizes, bytes, MPI_PACKED, WORLD);
  MPI_Allreduce_init(MPI_IN_PLACE, b, 1, INT, MPI_SUM, WORLD, MPI_INFO_NULL, r);
  for (int turn = 1; turn < 3; ++turn) {
    b[0] = turn;
    MPI_Start(r);
    MPI_Wait(r, IGNORE);
    REQUIRE(b[0] == 3 * turn);
  }
  MPI_Request_free(r);

  MPI_Comm side, both;
  MPI_Comm_split(WORLD, me == 1, 0, &side);
  MPI_Intercomm_create(side, 0, WORLD, me == 1 ? 0 : 1, 9, &both);
  MPI_Bcast(a, me == 0 ? 7 : 2, INT, me == 2 ? MPI_ROOT : me == 1 ? 1 : MPI_PROC_NULL, both);
  MPI_Allgather(a, 1, me == 1 ? INT : MPI_CHAR, b, 1, me == 1 ? MPI_CHAR : INT, both);
  MPI_Comm_free(&both);
  MPI_Comm_free(&side);
}

static void order(void) {
  if (wrong && me == 1) MPI_Barrier(WORLD); /* @order */
  MPI_Bcast(a, 1, INT, 0, WORLD);           /* @order */
}

static void roots(void) {
  MPI_Reduce(a, b, 1, INT, MPI_SUM, wrong ? me / 2 : 0, WORLD); /* @roots */
}

static void changes(void) {
  if (me == 0) {
    MPI_Isend(a, 4, INT, 1, 0, WORLD, r); /* @sent */
    a[wrong ? 3 : 4]++;
    MPI_Wait(r, IGNORE); /* @sent */
  } else if (me == 1) {
    MPI_Irecv(b, 4, INT, 0, 0, WORLD, r); /* @received */
    b[wrong ? 3 : 4]++;
    MPI_Wait(r, IGNORE); /* @received */
  }
  MPI_Iallreduce(a, b, 2, INT, MPI_SUM, WORLD, r); /* @reduced */
  b[wrong ? 1 : 2]++;
  MPI_Wait(r, IGNORE); /* @reduced */
}

static void overlaps(void) {
  MPI_Datatype t;
  MPI_Type_vector(4, 1, 2, INT, &t);
  committed(&t);
  MPI_Irecv(b, 1, t, me, 0, WORLD, r);                       /* @interleaved */
  MPI_Irecv(b + (wrong ? 2 : 1), 1, t, me, 0, WORLD, r + 1); /* @interleaved */
  MPI_Send(a, 4, INT, me, 0, WORLD);
  MPI_Send(a, 4, INT, me, 0, WORLD);
  MPI_Waitall(2, r, MPI_STATUSES_IGNORE);
  MPI_Type_free(&t);

  MPI_Aint places[2];
  MPI_Get_address(b, places);
  MPI_Get_address(wrong ? b : (int*)r, places + 1);
  MPI_Type_create_hindexed_block(2, 1, places, INT, &t);
  committed(&t);
  MPI_Sendrecv(a, 2, INT, me, 0, MPI_BOTTOM, 1, t, me, 0, WORLD, IGNORE); /* @itself */
  MPI_Type_free(&t);
}

static void unmapped(void) {
  char* pages = mmap(NULL, 2 << 16, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  munmap(pages + (1 << 16), 1 << 16);
  char* bytes = pages + (1 << 16) - (wrong ? 4 : 8);
  if (me == 2) MPI_Send(bytes, 8, MPI_BYTE, 0, 0, WORLD); /* @unmapped */
  if (me == 0) MPI_Recv(b, 8, MPI_BYTE, 2, 0, WORLD, IGNORE);
}

/* Rank 2 is stuck too, and is not to blame. */
static void buffering(void) {
  for (int turn = 0; turn < 3; ++turn) {
    if (me == 2) MPI_Send(a, 1, INT, 0, 1, WORLD);
    if (me == 1 && !wrong) MPI_Recv(b, 1, INT, 0, 0, WORLD, IGNORE);
    if (me < 2) MPI_Send(a, 1, INT, 1 - me, 0, WORLD); /* @buffering */
    if (me == 0 || (me == 1 && wrong)) MPI_Recv(b, 1, INT, 1 - me, 0, WORLD, IGNORE);
    if (me == 0) MPI_Recv(b, 1, INT, 2, 1, WORLD, IGNORE);
  }
}

static void synchronization(void) {
  if (me == 1 && wrong) MPI_Recv(b, 1, INT, 0, 0, WORLD, IGNORE); /* @early */
  MPI_Bcast(a, 1, INT, 0, WORLD);                                 /* @early */
  if (me == 0) MPI_Send(a, 1, INT, 1, 0, WORLD);
  if (me == 1 && !wrong) MPI_Recv(b, 1, INT, 0, 0, WORLD, IGNORE);
}

static MPI_Win window(void) {
  MPI_Win win;
  MPI_Win_create(b, sizeof b, sizeof *b, MPI_INFO_NULL, WORLD, &win);
  return win;
}

static void conflicts(void) {
  MPI_Win win = window();
  MPI_Datatype there = wrong ? MPI_FLOAT : INT;
  MPI_Win_fence(0, win);
  if (me == 0) MPI_Put(a, 2, INT, 1, 0, 2, INT, win);             /* @race */
  if (me == 2) MPI_Get(a, 2, INT, 1, wrong ? 1 : 2, 2, INT, win); /* @race */
  MPI_Accumulate(a + 8, 1, INT, 1, 8, 1, INT, MPI_SUM, win);
  if (me == 0) MPI_Put(a, 1, INT, 2, 0, 1, there, win); /* @target */
  MPI_Win_fence(0, win);
  if (me == 0) MPI_Get(a, 1, INT, 1, 0, 1, INT, win); /* @fetched */
  a[wrong ? 0 : 1]++;
  MPI_Win_fence(MPI_MODE_NOSUCCEED, win); /* @fetched */

  /* The barriers keep both open at once, unless the first is flushed. */
  MPI_Win_lock_all(0, win);
  if (me == 0) MPI_Put(a, 1, INT, 1, 0, 1, INT, win); /* @passive */
  if (!wrong) MPI_Win_flush_all(win);
  MPI_Barrier(WORLD);
  if (me == 2) MPI_Put(a, 1, INT, 1, 0, 1, INT, win); /* @passive */
  MPI_Barrier(WORLD);
  MPI_Barrier(WORLD);
  MPI_Win_unlock_all(win);
  MPI_Win_free(&win);
}

/* Messages order these accesses, though the target may hear of them in any order. */
static void ordered_accesses(void) {
  MPI_Win win = window();
  MPI_Win_lock_all(0, win);
  for (int turn = 0; turn < 50; ++turn) {
    if (me == 0) {
      MPI_Rget(a, 1, INT, 1, 0, 1, INT, win, r);
      MPI_Wait(r, IGNORE);
      MPI_Send(a, 0, INT, 2, 0, WORLD);
    } else if (me == 1) {
      MPI_Send(b + 1, 1, INT, 2, 0, WORLD);
    } else {
      MPI_Recv(a, 0, INT, 0, 0, WORLD, IGNORE);
      MPI_Recv(a, 1, INT, 1, 0, WORLD, IGNORE);
      MPI_Put(a, 2, INT, 1, 0, 2, INT, win);
      MPI_Win_flush(1, win);
    }
    MPI_Barrier(WORLD);
  }
  MPI_Win_unlock_all(win);
  MPI_Win_free(&win);
}

/* It leaves a message and a collective unmatched, as it may. */
static void revocation(void) {
  MPI_Comm comm;
  MPI_Comm_dup(WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  if (me == 0) MPIX_Comm_revoke(comm);
  if (me == 1) MPI_Ssend(a, 1, INT, 0, 0, comm);
  if (me == 2) MPI_Allreduce(a, b, 1, INT, MPI_SUM, comm);
  MPI_Comm_free(&comm);
}

static void assertions(void) {
  MPI_Win win = window();
  MPI_Win_fence(me != 1 || wrong ? MPI_MODE_NOPUT : 0, win); /* @noput */
  if (me == 0) MPI_Put(a, 1, INT, 1, 0, 1, INT, win);        /* @noput @noprecede */
  MPI_Win_fence(wrong ? MPI_MODE_NOPRECEDE : 0, win);        /* @noprecede @nostore */
  b[5] += wrong;
  MPI_Win_fence(MPI_MODE_NOSTORE | MPI_MODE_NOSUCCEED, win); /* @nostore */

  MPI_Group all, other;
  MPI_Comm_group(WORLD, &all);
  MPI_Group_incl(all, 1, (int[]){me == 0}, &other);
  if (me == 1) MPI_Win_post(other, MPI_MODE_NOCHECK, win); /* @nocheck */
  MPI_Barrier(WORLD);
  if (me == 0) MPI_Win_start(other, wrong ? 0 : MPI_MODE_NOCHECK, win); /* @nocheck */
  if (me == 0) MPI_Win_complete(win);
  if (me == 1) MPI_Win_wait(win);
  MPI_Group_free(&other);
  MPI_Group_free(&all);

  MPI_Win_fence(0, win);
  MPI_Put(a, 1, INT, (me + 1) % 3, 0, 1, INT, win); /* @open */
  if (!wrong) MPI_Win_fence(0, win);
  MPI_Win_free(&win); /* @open */
}

static void leftovers(void) {
  static int kept, space[64];
  int size;
  void* attached;
  MPI_Irecv(&kept, 1, INT, me, 0, WORLD, r); /* @pending */
  MPI_Send(a, 1, INT, me, 0, WORLD);
  if (!wrong) MPI_Wait(r, IGNORE);
  MPI_Buffer_attach(space, sizeof space);
  if (me == 2) MPI_Bsend(a, 1, INT, 1, 99, WORLD); /* @unreceived */
  if (me == 1 && !wrong) MPI_Recv(b, 1, INT, 2, 99, WORLD, IGNORE);
  MPI_Buffer_detach(&attached, &size);
}

static void leak(void) {
  MPI_Comm copy;
  MPI_Comm_dup(WORLD, &copy); /* @leak */
  if (!wrong) MPI_Comm_free(&copy);
}

static void sessions(void) {
  MPI_Session two[2];
  MPI_Group groups[2];
  int likeness;
  for (int i = 0; i < 2; ++i) MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, two + i);
  MPI_Group_from_session_pset(two[0], "mpi://WORLD", groups);
  MPI_Group_from_session_pset(two[wrong], "mpi://SELF", groups + 1); /* @sessions */
  MPI_Group_compare(groups[0], groups[1], &likeness);                /* @sessions */
  for (int i = 0; i < 2; ++i) MPI_Group_free(groups + i);
  for (int i = 0; i < 2; ++i) MPI_Session_finalize(two + i);
}

static void* helper(void* unused) {
  int number;
  wrong ? MPI_Comm_rank(WORLD, &number) : MPI_Is_thread_main(&number); /* @thread */
  return unused;
}

static void threads(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, helper, NULL);
  pthread_join(thread, NULL);
}

static void partitions(void) {
  int class = 0;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  if (me == 0) MPI_Psend_init(a, 2, 1, INT, 1, 0, WORLD, MPI_INFO_NULL, r);
  if (me == 1) MPI_Precv_init(b, 1, 2 + wrong, INT, 0, 0, WORLD, MPI_INFO_NULL, r);
  if (me == 2) return;
  MPI_Start(r);
  REQUIRE(!wrong || (MPI_Cancel(r) == MPI_ERR_REQUEST && MPI_Request_free(r) == MPI_ERR_REQUEST));
  if (me == 0) MPI_Pready_range(0, 1, *r);
  MPI_Error_class(MPI_Wait(r, IGNORE), &class);
  REQUIRE(class == (wrong && me == 1 ? MPI_ERR_COUNT : MPI_SUCCESS));
  REQUIRE(MPI_Request_free(r) == MPI_SUCCESS);
}

static void long_block(void) {
  MPI_Igather(a, me == 2 ? 2 : 1, INT, b, 1, INT, 0, WORLD, r);
  MPI_Wait(r, IGNORE); /* @long_block */
}

static void stuck_window(void) {
  MPI_Group all;
  MPI_Win win = window();
  MPI_Win_set_name(win, "halo");
  MPI_Comm_group(WORLD, &all);
  MPI_Win_start(all, 0, win);
}

/* Prints by how many KiB the last nine tenths of a run have raised the peak of memory. */
static void long_run(void) {
  MPI_Win win = window();
  struct rusage early, late;
  for (int turn = 0; turn < 10000; ++turn) {
    if (turn == 1000) getrusage(RUSAGE_SELF, &early);
    MPI_Irecv(a + 1, 1, INT, MPI_ANY_SOURCE, turn, WORLD, r);
    MPI_Send(a, 1, INT, me, turn, WORLD);
    MPI_Wait(r, IGNORE);
    MPI_Ibarrier(WORLD, r);
    MPI_Wait(r, IGNORE);
    MPI_Win_lock(MPI_LOCK_SHARED, me, 0, win);
    MPI_Put(a, 1, INT, me, 0, 1, INT, win);
    MPI_Win_unlock(me, win);
  }
  getrusage(RUSAGE_SELF, &late);
  printf("%ld\n", late.ru_maxrss - early.ru_maxrss);
  MPI_Win_free(&win);
}

#define SCENE(name) \
  { #name, name }
static const struct {
  const char* name;
  void (*play)(void);
} scenes[] = {SCENE(types),
              SCENE(pairing),
              SCENE(arguments),
              SCENE(collectives),
              SCENE(order),
              SCENE(roots),
              SCENE(changes),
              SCENE(overlaps),
              SCENE(unmapped),
              SCENE(buffering),
              SCENE(synchronization),
              SCENE(conflicts),
              SCENE(assertions),
              SCENE(leftovers),
              SCENE(leak),
              SCENE(sessions),
              SCENE(threads),
              SCENE(partitions),
              SCENE(long_block),
              SCENE(stuck_window),
              SCENE(long_run),
              SCENE(ordered_accesses),
              SCENE(revocation)};

int main(int argc, char** argv) {
  int level, played = 0;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level); /* @thread */
  MPI_Comm_rank(WORLD, &me);
  wrong = strcmp(argv[1], "wrong") == 0;
  for (int word = 2; word < argc; ++word) {
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; ++i) {
      if (strcmp(argv[word], scenes[i].name) != 0) continue;
      scenes[i].play();
      MPI_Barrier(WORLD);
      ++played;
    }
  }
  REQUIRE(played == argc - 2);
  MPI_Finalize();
  return 0;
}
