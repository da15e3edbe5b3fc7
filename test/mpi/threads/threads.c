#include <pthread.h>
#include <stdatomic.h>

#include "harness/case.h"

enum { WORKERS = 4 };
static void (*work)(int worker);

static void* start_worker(void* worker) {
  work((int)(intptr_t)worker);
  return NULL;
}

static void in_threads(void (*body)(int worker)) {
  pthread_t threads[WORKERS];
  work = body;
  for (intptr_t i = 0; i < WORKERS; ++i)
    CHECK_EQ(pthread_create(&threads[i], NULL, start_worker, (void*)i), 0);
  for (int i = 0; i < WORKERS; ++i) pthread_join(threads[i], NULL);
}

static void check_level(int level, int is_main) {
  int found[2];
  MPI_Query_thread(&found[0]);
  MPI_Is_thread_main(&found[1]);
  CHECK_INTS(found, level, is_main);
}

static void ask_level(int worker) {
  context("thread %d", worker);
  check_level(MPI_THREAD_MULTIPLE, 0);
}

CASE(main_thread, "11.2.1", RANKS(1), THREADS) {
  check_level(MPI_THREAD_MULTIPLE, 1);
  in_threads(ask_level);
}

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static void reduce_in_turn(int worker) {
  pthread_mutex_lock(&turn);
  CHECK_EQ(sum_over(WORLD, worker >= 0), ranks);
  pthread_mutex_unlock(&turn);
}

CASE(serialized, "11.2.1", RANKS(2), STARTS_MPI) {
  int provided = -1;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
  find_place(WORLD);
  CHECK(provided >= MPI_THREAD_SERIALIZED);
  check_level(provided, 1);
  in_threads(reduce_in_turn);
  MPI_Finalize();
}

static void exchange_on_own_tag(int worker) {
  for (int i = 0; i < 100; ++i) {
    const int bytes = message_sizes[(i + worker) % (MESSAGE_SIZES - 2)];
    char *out = patterned(bytes, me + i), *in = blank(bytes);
    MPI_Request request;
    (i % 3 ? MPI_Isend : MPI_Issend)(out, bytes, MPI_BYTE, right, worker, WORLD, &request);
    MPI_Recv(in, bytes, MPI_BYTE, left, worker, WORLD, MPI_STATUS_IGNORE);
    for (int done = 0; !done && i % 8 == 0;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_PATTERN(in, bytes, left + i);
    RELEASE(out);
    RELEASE(in);
  }
}

CASE(concurrent_messages, "11.6", RANKS(1, 2), THREADS) { in_threads(exchange_on_own_tag); }

// A token goes from thread to thread; the pause lets the others fall asleep first.
static void pass_token(int worker) {
  for (int lap = 0; lap < 25; ++lap) {
    if (worker == 0 && lap % 8 == 0) sleep_ms(10);
    if (worker != 0) CHECK_EQ(receive_int(me, worker, WORLD), lap);
    MPI_Ssend(&lap, 1, MPI_INT, me, (worker + 1) % WORKERS, WORLD);
    if (worker == 0) CHECK_EQ(receive_int(me, 0, WORLD), lap);
  }
}

CASE(threads_wake_each_other, "11.6", RANKS(1, 2), THREADS) { in_threads(pass_token); }

enum { JOBS = 400 };
static atomic_int taken[JOBS];

static void take_jobs(int worker) {
  context("thread %d", worker);
  for (int i = 0; i < JOBS / WORKERS; ++i) {
    MPI_Message message;
    MPI_Status status;
    char data[JOBS];
    MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, &status);
    MPI_Mrecv(data, status.MPI_TAG, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    CHECK_PATTERN(data, status.MPI_TAG, status.MPI_TAG);
    ++taken[status.MPI_TAG];
  }
}

static void give_jobs(int worker) {
  for (int job = worker; job < JOBS; job += WORKERS) {
    char data[JOBS];
    fill(data, job, job);
    MPI_Send(data, job, MPI_BYTE, 0, job, WORLD);
  }
}

CASE(matched_probes_share_out_messages, "3.8.3", RANKS(2), THREADS) {
  in_threads(me == 0 ? take_jobs : give_jobs);
  for (int job = 0; job < JOBS && me == 0; ++job) CHECK_EQ(taken[job], 1);
}

static MPI_Comm own[WORKERS];

static void make_and_use_objects(int worker) {
  for (int i = 0; i < 15; ++i) {
    MPI_Comm comm;
    MPI_Datatype type;
    MPI_Request request;
    int key, found = 0, values[3] = {me + worker, -1, i};
    void* value = NULL;
    i % 2 ? MPI_Comm_dup(own[worker], &comm) : MPI_Comm_split(own[worker], 0, 0, &comm);
    CHECK_EQ(sum_over(comm, worker + i), ranks * (worker + i));
    MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Ibcast(values, 1, type, 1, comm, &request);
    MPI_Type_free(&type);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(WORLD, key, values);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_INTS(values, 1 + worker, -1, i);
    MPI_Comm_get_attr(WORLD, key, &value, &found);
    CHECK(found && value == values);
    MPI_Comm_delete_attr(WORLD, key);
    MPI_Comm_free_keyval(&key);
    MPI_Comm_free(&comm);
  }
}

CASE(concurrent_constructors_and_collectives, "11.6", RANKS(3), THREADS) {
  for (int i = 0; i < WORKERS; ++i) own[i] = duplicate(WORLD);
  in_threads(make_and_use_objects);
  for (int i = 0; i < WORKERS; ++i) MPI_Comm_free(&own[i]);
}

static void create_with_own_tag(int worker) {
  MPI_Group group;
  MPI_Comm comm;
  MPI_Comm_group(WORLD, &group);
  for (int i = 0; i < 5; ++i) {
    MPI_Comm_create_group(WORLD, group, worker, &comm);
    CHECK_EQ(sum_over(comm, worker), ranks * worker);
    MPI_Comm_free(&comm);
  }
  MPI_Group_free(&group);
}

CASE(tags_keep_constructors_apart, "7.4.2", RANKS(2), THREADS) { in_threads(create_with_own_tag); }

static MPI_Comm own_comms[WORKERS];

// One thread makes enough handles that their tables grow under the others.
static void skip_or_make_handles(int worker) {
  enum { MADE = 600 };
  MPI_Comm comm = own_comms[worker], comms[MADE];
  MPI_Datatype pair, types[MADE];
  int in[2] = {1, 2}, out[2] = {3, 4};
  MPI_Type_contiguous(2, MPI_INT, &pair);
  MPI_Type_commit(&pair);
  for (int i = 0; i < MADE; ++i) {
    if (worker == 0) MPI_Comm_dup(MPI_COMM_SELF, &comms[i]), MPI_Type_dup(MPI_INT, &types[i]);
    MPI_Bcast(out, 0, pair, 0, comm);
    MPI_Allgather(in, 0, pair, out, 0, pair, comm);
    MPI_Alltoall(in, 0, MPI_SHORT, out, 0, MPI_SHORT, comm);
    // Ranks may differ in whether their arguments are the usual ones.
    MPI_Reduce(in, me == 0 ? out : NULL, 0, MPI_LONG, MPI_MAX, 0, comm);
    MPI_Allreduce(in, out, 0, MPI_INT, MPI_BXOR, comm);
    if (i % 100 == 0) CHECK_EQ(sum_over(comm, worker), ranks * worker);
  }
  CHECK_INTS(out, 3, 4);
  for (int i = 0; i < MADE && worker == 0; ++i) MPI_Comm_free(&comms[i]), MPI_Type_free(&types[i]);
  MPI_Type_free(&pair);
}

CASE(empty_collectives_while_handles_are_made, "11.6", RANKS(2), THREADS) {
  for (int i = 0; i < WORKERS; ++i) MPI_Comm_dup(WORLD, &own_comms[i]);
  in_threads(skip_or_make_handles);
  for (int i = 0; i < WORKERS; ++i) MPI_Comm_free(&own_comms[i]);
}

static MPI_Request shared;

static int describe(void* state, MPI_Status* status) {
  (void)state;
  MPI_Status_set_cancelled(status, 0);
  return MPI_Status_set_elements(status, MPI_BYTE, 5);
}

static int forget(void* state) { return state == NULL ? MPI_SUCCESS : MPI_ERR_OTHER; }
static int ignore_cancel(void* state, int complete) { return (void)complete, forget(state); }

static void complete_for_another(int worker) {
  MPI_Request request = shared;
  MPI_Status status;
  int bytes = 0;
  if (worker == 0)
    MPI_Wait(&request, &status), MPI_Get_count(&status, MPI_BYTE, &bytes), CHECK_EQ(bytes, 5);
  if (worker == 1) sleep_ms(30), MPI_Grequest_complete(request);
}

CASE(generalized_request_from_a_thread, "13.2", RANKS(1), THREADS) {
  MPI_Grequest_start(describe, forget, ignore_cancel, NULL, &shared);
  in_threads(complete_for_another);
}

#if HAVE_MPI_Psend_init
enum { PART = 100001 };
static char parts[WORKERS][PART];

static void handle_own_partition(int worker) {
  if (me == 0) fill(parts[worker], PART, worker), MPI_Pready(worker, shared);
  for (int arrived = me == 0; !arrived;) MPI_Parrived(shared, worker, &arrived);
  CHECK_PATTERN(parts[worker], PART, worker);
}

CASE(partitions_from_threads, "4.2", RANKS(2), THREADS) {
  if (me == 0) MPI_Psend_init(parts, WORKERS, PART, MPI_BYTE, 1, 0, WORLD, MPI_INFO_NULL, &shared);
  if (me == 1) MPI_Precv_init(parts, WORKERS, PART, MPI_BYTE, 0, 0, WORLD, MPI_INFO_NULL, &shared);
  MPI_Start(&shared);
  in_threads(handle_own_partition);
  MPI_Wait(&shared, MPI_STATUS_IGNORE);
  MPI_Request_free(&shared);
}
#endif
