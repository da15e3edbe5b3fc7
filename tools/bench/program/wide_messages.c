// The wide suite: sends, receives, probes, overlap and threads.

#include <pthread.h>

#include "wide.h"

enum { standard, synchronous, buffered, ready };

static void* attach_buffer(const struct run* run) {
  const int size = 4 * run->count * (run->bytes + MPI_BSEND_OVERHEAD);
  void* buffer = malloc(size);
  MPI_Buffer_attach(buffer, size);
  return buffer;
}

static void detach_buffer(void* buffer) {
  int size = 0;
  MPI_Buffer_detach(&buffer, &size);
  free(buffer);
}

static void send_out(const struct run* run, int mode) {
  __typeof__(MPI_Send)* const sends[] = {MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend};
  produce(run->out, run->length);
  sends[mode](run->out, run->length, MPI_DOUBLE, other(run), 0, WORLD);
}

static void receive_in(const struct run* run) {
  MPI_Recv(run->in, run->length, MPI_DOUBLE, other(run), 0, WORLD, NO_STATUS);
  consume(run->in, run->length);
}

static void post_in(const struct run* run, MPI_Request* request) {
  MPI_Irecv(run->in, run->length, MPI_DOUBLE, other(run), 0, WORLD, request);
}

static void from_other(const struct run* run) { expect(run, run->in, other(run), 0, run->length); }

static void ping_pong(const struct run* run, long steps) {
  void* buffer = attach_buffer(run);
  EACH_STEP {
    if (run->rank == 0) send_out(run, run->variant);
    receive_in(run);
    if (run->rank == 1) send_out(run, run->variant);
  }
  detach_buffer(buffer);
  from_other(run);
}

static void ready_ping_pong(const struct run* run, long steps) {
  MPI_Request request;
  if (run->rank == 1) post_in(run, &request);
  EACH_STEP {
    if (run->rank == 0) {
      post_in(run, &request);
      send_out(run, ready);
    }
    MPI_Wait(&request, NO_STATUS);
    consume(run->in, run->length);
    if (run->rank == 0) continue;
    if (step + 1 < steps) post_in(run, &request);
    send_out(run, ready);
  }
  from_other(run);
}

// `count` messages each way, as between the neighbours of a grid.
static void halo(const struct run* run, long steps) {
  __typeof__(MPI_Isend)* const sends[] = {MPI_Isend, MPI_Issend, MPI_Ibsend};
  const size_t length = run->length, all = length * run->count;
  MPI_Request requests[2 * run->count];
  void* buffer = attach_buffer(run);
  EACH_STEP {
    produce(run->out, all);
    for (int i = 0; i < run->count; ++i)
      MPI_Irecv(run->in + i * length, length, MPI_DOUBLE, other(run), i, WORLD, &requests[i]);
    for (int i = 0; i < run->count; ++i) {
      sends[run->variant](run->out + i * length, length, MPI_DOUBLE, other(run), i, WORLD,
                          &requests[run->count + i]);
    }
    MPI_Waitall(2 * run->count, requests, NO_STATUSES);
    consume(run->in, all);
  }
  detach_buffer(buffer);
  expect(run, run->in, other(run), 0, all);
}

static void persistent_halo(const struct run* run, long steps) {
  const size_t length = run->length, all = length * run->count;
  MPI_Request requests[2 * run->count];
  for (int i = 0; i < run->count; ++i) {
    MPI_Recv_init(run->in + i * length, length, MPI_DOUBLE, other(run), i, WORLD, &requests[i]);
    MPI_Send_init(run->out + i * length, length, MPI_DOUBLE, other(run), i, WORLD,
                  &requests[run->count + i]);
  }
  EACH_STEP {
    produce(run->out, all);
    MPI_Startall(2 * run->count, requests);
    MPI_Waitall(2 * run->count, requests, NO_STATUSES);
    consume(run->in, all);
  }
  for (int i = 0; i < 2 * run->count; ++i) MPI_Request_free(&requests[i]);
  expect(run, run->in, other(run), 0, all);
}

#if MPI_VERSION >= 4
static void partitioned(const struct run* run, long steps) {
  const size_t length = run->length;
  MPI_Request both[2];
  MPI_Precv_init(run->in, run->count, length, MPI_DOUBLE, other(run), 0, WORLD, MPI_INFO_NULL,
                 both);
  MPI_Psend_init(run->out, run->count, length, MPI_DOUBLE, other(run), 0, WORLD, MPI_INFO_NULL,
                 both + 1);
  EACH_STEP {
    MPI_Startall(2, both);
    for (int i = 0; i < run->count; ++i) {
      produce(run->out + i * length, length);
      MPI_Pready(i, both[1]);
    }
    MPI_Waitall(2, both, NO_STATUSES);
    consume(run->in, length * run->count);
  }
  for (int i = 0; i < 2; ++i) MPI_Request_free(&both[i]);
  expect(run, run->in, other(run), 0, length * run->count);
}
#else
#define partitioned NULL
#endif

enum { with_other, with_any, with_self };

static void send_and_receive(const struct run* run, long steps) {
  const int partner = run->variant == with_self ? run->rank : other(run);
  EACH_STEP {
    produce(run->out, run->length);
    MPI_Sendrecv(run->out, run->length, MPI_DOUBLE, partner, 0, run->in, run->length, MPI_DOUBLE,
                 run->variant == with_any ? MPI_ANY_SOURCE : partner, 0, WORLD, NO_STATUS);
    consume(run->in, run->length);
  }
  expect(run, run->in, partner, 0, run->length);
}

static void replace(const struct run* run, long steps) {
  EACH_STEP {
    produce(run->out, run->length);
    MPI_Sendrecv_replace(run->out, run->length, MPI_DOUBLE, other(run), 0, other(run), 0, WORLD,
                         NO_STATUS);
  }
  expect(run, run->out, steps % 2 == 0 ? run->rank : other(run), 0, run->length);
}

enum { by_probe, by_iprobe, by_mprobe };

static void probed_ping_pong(const struct run* run, long steps) {
  EACH_STEP {
    if (run->rank == 0) send_out(run, standard);
    MPI_Status status;
    MPI_Message message;
    int found = 0;
    if (run->variant == by_probe) MPI_Probe(MPI_ANY_SOURCE, 0, WORLD, &status);
    while (run->variant == by_iprobe && !found)
      MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &found, &status);
    if (run->variant == by_mprobe) MPI_Mprobe(MPI_ANY_SOURCE, 0, WORLD, &message, &status);
    MPI_Get_count(&status, MPI_DOUBLE, &found);
    if (run->variant == by_mprobe) {
      MPI_Mrecv(run->in, found, MPI_DOUBLE, &message, NO_STATUS);
    } else {
      MPI_Recv(run->in, found, MPI_DOUBLE, status.MPI_SOURCE, 0, WORLD, NO_STATUS);
    }
    consume(run->in, found);
    if (run->rank == 1) send_out(run, standard);
  }
  from_other(run);
}

// One side starts its transfer and computes; the other blocks in its own, and then computes as
// long. The variant is the rank that starts first, and `count` the microseconds of computing.
static void overlap(const struct run* run, long steps) {
  EACH_STEP {
    MPI_Request request = MPI_REQUEST_NULL;
    if (run->rank != run->variant) {
      run->rank == 0 ? send_out(run, standard) : receive_in(run);
    } else if (run->rank == 0) {
      produce(run->out, run->length);
      MPI_Isend(run->out, run->length, MPI_DOUBLE, 1, 0, WORLD, &request);
    } else {
      post_in(run, &request);
    }
    compute(run->count * 1e-6);
    MPI_Wait(&request, NO_STATUS);
    if (run->rank == 1) consume(run->in, run->length);
    MPI_Barrier(WORLD);
  }
  if (run->rank == 1) from_other(run);
}

struct strand {
  struct run run;
  MPI_Comm comm;
  long steps;
};

static void* exchange_in_thread(void* argument) {
  const struct strand* strand = argument;
  const struct run* run = &strand->run;
  for (long step = 0; step < strand->steps; ++step) {
    produce(run->out, run->length);
    MPI_Sendrecv(run->out, run->length, MPI_DOUBLE, other(run), 0, run->in, run->length, MPI_DOUBLE,
                 other(run), 0, strand->comm, NO_STATUS);
    consume(run->in, run->length);
  }
  return NULL;
}

// `count` threads, each with a communicator of its own.
static void threads(const struct run* run, long steps) {
  struct strand strands[run->count];
  pthread_t started[run->count];
  for (int i = 0; i < run->count; ++i) {
    strands[i] = (struct strand){*run, MPI_COMM_NULL, steps};
    strands[i].run.out += (size_t)i * run->length;
    strands[i].run.in += (size_t)i * run->length;
    MPI_Comm_dup(WORLD, &strands[i].comm);
  }
  start_clock();
  for (int i = 0; i < run->count; ++i)
    pthread_create(&started[i], NULL, exchange_in_thread, &strands[i]);
  for (int i = 0; i < run->count; ++i) pthread_join(started[i], NULL);
  stop_clock();
  for (int i = 0; i < run->count; ++i) MPI_Comm_free(&strands[i].comm);
  expect(run, run->in, other(run), 0, (size_t)run->length * run->count);
}

// The buffers of `overlap` do not grow with its count.
static size_t one_message(const struct run* run) { return run->length; }

const struct kernel message_kernels[] = {
    SHAPE("messages-send", ping_pong, standard),
    SHAPE("messages-ssend", ping_pong, synchronous),
    SHAPE("messages-bsend", ping_pong, buffered),
    SHAPE("messages-rsend", ready_ping_pong, ready),
    SHAPE("messages-isend", halo, standard),
    SHAPE("messages-issend", halo, synchronous),
    SHAPE("messages-ibsend", halo, buffered),
    SHAPE("messages-persistent", persistent_halo, 0),
    SHAPE("messages-partitioned", partitioned, 0),
    SHAPE("messages-sendrecv", send_and_receive, with_other),
    SHAPE("messages-wildcard", send_and_receive, with_any),
    SHAPE("messages-self", send_and_receive, with_self),
    SHAPE("messages-replace", replace, 0),
    SHAPE("probes-probe", probed_ping_pong, by_probe),
    SHAPE("probes-iprobe", probed_ping_pong, by_iprobe),
    SHAPE("probes-mprobe", probed_ping_pong, by_mprobe),
    {.name = "overlap-isend", .doubles = one_message, .shape = overlap, .variant = 0},
    {.name = "overlap-irecv", .doubles = one_message, .shape = overlap, .variant = 1},
    SHAPE("threads-sendrecv", threads, 0),
    {NULL},
};
