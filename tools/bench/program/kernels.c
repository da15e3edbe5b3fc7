// The first double of a message carries the number of its step, and is checked as it arrives. The
// rest is checked once the clock has stopped.

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

#define WORLD MPI_COMM_WORLD

static size_t one_message(const struct run* run) { return run->length; }
static size_t window(const struct run* run) { return (size_t)run->length * run->count; }
static size_t with_gaps(const struct run* run) { return 2 * (size_t)run->length; }
static size_t one_per_rank(const struct run* run) { return (size_t)run->length * run->ranks; }

static double sent_by(const struct run* run, int rank, long steps, size_t i) {
  return i % run->length == 0 ? steps - 1 : pattern(run, rank, i);
}

static double from_partner(const struct run* run, long steps, size_t i) {
  return sent_by(run, 1 - run->rank, steps, i);
}

static double from_rank_0(const struct run* run, long steps, size_t i) {
  return run->rank == 0 ? untouched : sent_by(run, 0, steps, i);
}

static double nothing(const struct run* run, long steps, size_t i) {
  (void)run, (void)steps, (void)i;
  return untouched;
}

// Point-to-point

enum style { plain, probed, touched };

static inline void give(const struct run* run, long step, int count, MPI_Datatype type,
                        enum style style) {
  for (int i = 0; i < (style == touched ? run->length : 1); ++i) run->out[i] = step;
  MPI_Send(run->out, count, type, 1 - run->rank, 0, WORLD);
}

static inline void take(const struct run* run, long step, int count, MPI_Datatype type,
                        enum style style) {
  if (style == probed) {
    MPI_Message message;
    for (int found = 0; !found;)
      MPI_Improbe(1 - run->rank, 0, WORLD, &found, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(run->in, count, type, &message, MPI_STATUS_IGNORE);
  } else {
    MPI_Recv(run->in, count, type, 1 - run->rank, 0, WORLD, MPI_STATUS_IGNORE);
  }
  check(run->in[0], step);
  if (style == touched) {
    unsigned long long first, each, differences = 0;
    memcpy(&first, run->in, sizeof first);
    for (int i = 0; i < run->length; ++i) {
      memcpy(&each, run->in + i, sizeof each);
      differences |= each ^ first;
    }
    check(differences != 0, 0);
  }
}

static inline double bounce(const struct run* run, long steps, int count, MPI_Datatype type,
                            enum style style) {
  for (long step = 0; step < steps; ++step) {
    if (run->rank == 0) give(run, step, count, type, style);
    take(run, step, count, type, style);
    if (run->rank == 1) give(run, step, count, type, style);
  }
  return 2;
}

static double pingpong(const struct run* run, long steps) {
  return bounce(run, steps, run->length, MPI_DOUBLE, plain);
}

static double pingpong_probed(const struct run* run, long steps) {
  return bounce(run, steps, run->length, MPI_DOUBLE, probed);
}

static double pingpong_touched(const struct run* run, long steps) {
  return bounce(run, steps, run->length, MPI_DOUBLE, touched);
}

static double last_step(const struct run* run, long steps, size_t i) {
  (void)run, (void)i;
  return steps - 1;
}

// Blocks of `count` doubles, with gaps of the same length.
static double pingpong_vector(const struct run* run, long steps) {
  MPI_Datatype vector;
  stop_clock();
  MPI_Type_vector(run->length / run->count, run->count, 2 * run->count, MPI_DOUBLE, &vector);
  MPI_Type_commit(&vector);
  start_clock();
  const double operations = bounce(run, steps, 1, vector, plain);
  MPI_Type_free(&vector);
  return operations;
}

static double between_gaps(const struct run* run, long steps, size_t i) {
  if (i / run->count % 2 == 1) return untouched;
  return i == 0 ? steps - 1 : pattern(run, 1 - run->rank, i);
}

static double* slot(const struct run* run, double* buffer, int index) {
  return buffer + (size_t)index * run->length;
}

// Rank 0 sends a window of `count` messages, each from its own buffer, and waits for a reply.
static double stream(const struct run* run, long steps) {
  MPI_Request* requests = malloc(run->count * sizeof *requests);
  for (long step = 0; step < steps; ++step) {
    if (run->rank == 0) {
      for (int i = 0; i < run->count; ++i) {
        *slot(run, run->out, i) = step;
        MPI_Isend(slot(run, run->out, i), run->length, MPI_DOUBLE, 1, 0, WORLD, &requests[i]);
      }
      MPI_Waitall(run->count, requests, MPI_STATUSES_IGNORE);
      MPI_Recv(NULL, 0, MPI_DOUBLE, 1, 1, WORLD, MPI_STATUS_IGNORE);
    } else {
      for (int i = 0; i < run->count; ++i)
        MPI_Irecv(slot(run, run->in, i), run->length, MPI_DOUBLE, 0, 0, WORLD, &requests[i]);
      MPI_Waitall(run->count, requests, MPI_STATUSES_IGNORE);
      MPI_Send(NULL, 0, MPI_DOUBLE, 0, 1, WORLD);
      for (int i = 0; i < run->count; ++i) check(*slot(run, run->in, i), step);
    }
  }
  free(requests);
  return run->count;
}

// Matching: each of `count` messages has its own tag, and the clock runs on the receiver only.

static double match_posted(const struct run* run, long steps) {
  MPI_Request* requests = malloc(run->count * sizeof *requests);
  stop_clock();
  for (long step = 0; step < steps; ++step) {
    if (run->rank == 0) {
      MPI_Recv(NULL, 0, MPI_DOUBLE, 1, 0, WORLD, MPI_STATUS_IGNORE);
      for (int tag = run->count; tag-- > 0;)
        MPI_Send(slot(run, run->out, tag), run->length, MPI_DOUBLE, 1, tag, WORLD);
    } else {
      for (int tag = 0; tag < run->count; ++tag)
        MPI_Irecv(slot(run, run->in, tag), run->length, MPI_DOUBLE, 0, tag, WORLD, &requests[tag]);
      start_clock();
      MPI_Send(NULL, 0, MPI_DOUBLE, 0, 0, WORLD);
      MPI_Waitall(run->count, requests, MPI_STATUSES_IGNORE);
      stop_clock();
    }
  }
  start_clock();
  free(requests);
  return run->count;
}

static double match_unexpected(const struct run* run, long steps) {
  MPI_Request* requests = malloc(run->count * sizeof *requests);
  stop_clock();
  for (long step = 0; step < steps; ++step) {
    if (run->rank == 0) {
      for (int tag = 0; tag < run->count; ++tag)
        MPI_Isend(slot(run, run->out, tag), run->length, MPI_DOUBLE, 1, tag, WORLD, &requests[tag]);
      MPI_Send(NULL, 0, MPI_DOUBLE, 1, run->count, WORLD);
      MPI_Waitall(run->count, requests, MPI_STATUSES_IGNORE);
    } else {
      MPI_Recv(NULL, 0, MPI_DOUBLE, 0, run->count, WORLD, MPI_STATUS_IGNORE);
      start_clock();
      for (int tag = run->count; tag-- > 0;)
        MPI_Recv(slot(run, run->in, tag), run->length, MPI_DOUBLE, 0, tag, WORLD,
                 MPI_STATUS_IGNORE);
      stop_clock();
    }
    MPI_Barrier(WORLD);
  }
  start_clock();
  free(requests);
  return run->count;
}

// The values differ from tag to tag, so a wrong match shows.
static double matched(const struct run* run, long steps, size_t i) {
  (void)steps;
  return run->rank == 0 ? untouched : pattern(run, 0, i);
}

// Packing: the face of a cube of `count` cells a side, plus a halo, in which no two cells touch.

static size_t side(const struct run* run) { return run->count + 2; }
static size_t cube(const struct run* run) { return side(run) * side(run) * side(run); }

static double pack_face(const struct run* run, long steps) {
  const int n = run->count, sizes[] = {n + 2, n + 2, n + 2}, part[] = {n, n, 1}, at[] = {1, 1, 1};
  MPI_Datatype face;
  stop_clock();
  MPI_Type_create_subarray(3, sizes, part, at, MPI_ORDER_C, MPI_DOUBLE, &face);
  MPI_Type_commit(&face);
  start_clock();
  for (long step = 0; step < steps; ++step) {
    int position = 0;
    MPI_Pack(run->out, 1, face, run->in, n * n * (int)sizeof(double), &position, WORLD);
  }
  MPI_Type_free(&face);
  return 1;
}

static double packed_face(const struct run* run, long steps, size_t i) {
  (void)steps;
  const size_t n = run->count;
  if (i >= n * n) return untouched;
  return pattern(run, run->rank, ((i / n + 1) * side(run) + i % n + 1) * side(run) + 1);
}

// Collectives

static double barrier(const struct run* run, long steps) {
  (void)run;
  for (long step = 0; step < steps; ++step) MPI_Barrier(WORLD);
  return 1;
}

static double allreduce(const struct run* run, long steps) {
  for (long step = 0; step < steps; ++step) {
    run->out[0] = step;
    MPI_Allreduce(run->out, run->in, run->length, MPI_DOUBLE, MPI_SUM, WORLD);
    if (run->length > 0) check(run->in[0], (double)step * run->ranks);
  }
  return 1;
}

static double summed(const struct run* run, long steps, size_t i) {
  double sum = 0;
  for (int rank = 0; rank < run->ranks; ++rank) sum += sent_by(run, rank, steps, i);
  return sum;
}

static double reduce(const struct run* run, long steps) {
  for (long step = 0; step < steps; ++step) {
    run->out[0] = step;
    MPI_Reduce(run->out, run->in, run->length, MPI_DOUBLE, MPI_SUM, 0, WORLD);
  }
  return 1;
}

static double summed_at_root(const struct run* run, long steps, size_t i) {
  return run->rank == 0 ? summed(run, steps, i) : untouched;
}

static double bcast(const struct run* run, long steps) {
  double* buffer = run->rank == 0 ? run->out : run->in;
  for (long step = 0; step < steps; ++step) {
    run->out[0] = step;
    MPI_Bcast(buffer, run->length, MPI_DOUBLE, 0, WORLD);
    check(buffer[0], step);
  }
  return 1;
}

static double alltoall(const struct run* run, long steps) {
  for (long step = 0; step < steps; ++step) {
    for (int rank = 0; rank < run->ranks; ++rank) *slot(run, run->out, rank) = step;
    MPI_Alltoall(run->out, run->length, MPI_DOUBLE, run->in, run->length, MPI_DOUBLE, WORLD);
    for (int rank = 0; rank < run->ranks; ++rank) check(*slot(run, run->in, rank), step);
  }
  return 1;
}

static double transposed(const struct run* run, long steps, size_t i) {
  return sent_by(run, (int)(i / run->length), steps,
                 (size_t)run->rank * run->length + i % run->length);
}

static double dup_and_free(const struct run* run, long steps) {
  (void)run;
  for (long step = 0; step < steps; ++step) {
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_free(&copy);
  }
  return 1;
}

// One-sided. Rank 0 works on rank 1's window in one epoch, while rank 1 waits in a barrier.

static void begin_epoch(MPI_Win win) {
  MPI_Win_lock_all(0, win);
  MPI_Barrier(WORLD);
  start_clock();
}

static void end_epoch(MPI_Win win) {
  MPI_Barrier(WORLD);
  stop_clock();
  MPI_Win_sync(win);
  MPI_Win_unlock_all(win);
}

// Either way rank 1's window ends up with the number of the last step.
static inline double update_allocated(const struct run* run, long steps, int fetch) {
  double* base;
  MPI_Win win;
  stop_clock();
  // MPICH 4.0 misplaces the parts of a window whose size is no multiple of 16.
  MPI_Win_allocate(64, sizeof *base, MPI_INFO_NULL, WORLD, &base, &win);
  *base = untouched;
  begin_epoch(win);
  for (long step = 0; step < steps && run->rank == 0; ++step) {
    double value = fetch ? 1 : step, old = 0;
    if (fetch) {
      MPI_Fetch_and_op(&value, &old, MPI_DOUBLE, 1, 0, MPI_SUM, win);
    } else {
      MPI_Put(&value, 1, MPI_DOUBLE, 1, 0, 1, MPI_DOUBLE, win);
    }
    MPI_Win_flush(1, win);
    if (fetch) check(old, step - 1);
  }
  end_epoch(win);
  run->in[0] = *base;
  MPI_Win_free(&win);
  start_clock();
  return 1;
}

static double put(const struct run* run, long steps) { return update_allocated(run, steps, 0); }
static double fetch(const struct run* run, long steps) { return update_allocated(run, steps, 1); }

static double get_created(const struct run* run, long steps) {
  MPI_Win win;
  stop_clock();
  MPI_Win_create(run->out, run->length * sizeof(double), sizeof(double), MPI_INFO_NULL, WORLD,
                 &win);
  begin_epoch(win);
  for (long step = 0; step < steps && run->rank == 0; ++step) {
    run->in[0] = untouched;
    MPI_Get(run->in, run->length, MPI_DOUBLE, 1, 0, run->length, MPI_DOUBLE, win);
    MPI_Win_flush(1, win);
    check(run->in[0], pattern(run, 1, 0));
  }
  end_epoch(win);
  MPI_Win_free(&win);
  start_clock();
  return 1;
}

static double window_of_rank_1(const struct run* run, long steps, size_t i) {
  (void)steps;
  return run->rank == 0 ? pattern(run, 1, i) : untouched;
}

const struct kernel table_kernels[] = {
    {"pingpong", one_message, pingpong, from_partner},
    {"probed", one_message, pingpong_probed, from_partner},
    {"touched", one_message, pingpong_touched, last_step},
    {"vector", with_gaps, pingpong_vector, between_gaps},
    {"stream", window, stream, from_rank_0},
    {"posted", window, match_posted, matched},
    {"unexpected", window, match_unexpected, matched},
    {"pack", cube, pack_face, packed_face},
    {"barrier", one_message, barrier, nothing},
    {"allreduce", one_message, allreduce, summed},
    {"bcast", one_message, bcast, from_rank_0},
    {"write", one_message, write_block_cyclic, from_partner},
    {"alltoall", one_per_rank, alltoall, transposed},
    {"dup", one_message, dup_and_free, nothing},
    {"put", one_message, put, from_rank_0},
    {"fetch", one_message, fetch, from_rank_0},
    {"get", one_message, get_created, window_of_rank_1},
    {"reduce", one_message, reduce, summed_at_root},
    {NULL},
};
