// The wide suite: every collective, in the form that `count` gives.

#include "wide.h"

enum { blocking = 1, non_blocking, persistent };
enum {
  barrier,
  bcast,
  gather,
  gatherv,
  scatter,
  scatterv,
  allgather,
  allgatherv,
  alltoall,
  alltoallv,
  alltoallw,
  reduce,
  allreduce,
  reduce_scatter,
  reduce_block,
  scan,
  exscan,
  neighbour_allgather,
  neighbour_alltoall
};

#if MPI_VERSION >= 4
#define PREPARE(name, ...) MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, request)
#else
#define PREPARE(name, ...) MPI_Abort(WORLD, 1)
#endif
#define CALL(name, started, ...)                                       \
  if (run->count == blocking) MPI_##name(__VA_ARGS__);                 \
  if (run->count == non_blocking) MPI_##started(__VA_ARGS__, request); \
  if (run->count == persistent) PREPARE(name, __VA_ARGS__);            \
  break

struct arguments {
  int counts[2], places[2], ones[2], addresses[2];
  MPI_Datatype columns[2];
  MPI_Comm pair;  // a graph in which each rank's neighbour is the other
};

static void call(const struct run* run, const struct arguments* with, MPI_Request* request) {
  double *out = run->out, *in = run->in;
  const int n = run->length, *counts = with->counts, *places = with->places;
  MPI_Datatype type = MPI_DOUBLE;
  switch (run->variant) {
    case barrier:
      CALL(Barrier, Ibarrier, WORLD);
    case bcast:
      CALL(Bcast, Ibcast, run->rank == 0 ? out : in, n, type, 0, WORLD);
    case gather:
      CALL(Gather, Igather, out, n, type, in, n, type, 0, WORLD);
    case gatherv:
      CALL(Gatherv, Igatherv, out, n, type, in, counts, places, type, 0, WORLD);
    case scatter:
      CALL(Scatter, Iscatter, out, n, type, in, n, type, 0, WORLD);
    case scatterv:
      CALL(Scatterv, Iscatterv, out, counts, places, type, in, n, type, 0, WORLD);
    case allgather:
      CALL(Allgather, Iallgather, out, n, type, in, n, type, WORLD);
    case allgatherv:
      CALL(Allgatherv, Iallgatherv, out, n, type, in, counts, places, type, WORLD);
    case alltoall:
      CALL(Alltoall, Ialltoall, out, n, type, in, n, type, WORLD);
    case alltoallv:
      CALL(Alltoallv, Ialltoallv, out, counts, places, type, in, counts, places, type, WORLD);
    case alltoallw:
      CALL(Alltoallw, Ialltoallw, out, with->ones, with->addresses, with->columns, in, with->ones,
           with->addresses, with->columns, WORLD);
    case reduce:
      CALL(Reduce, Ireduce, out, in, n, type, MPI_SUM, 0, WORLD);
    case allreduce:
      CALL(Allreduce, Iallreduce, out, in, n, type, MPI_SUM, WORLD);
    case reduce_scatter:
      CALL(Reduce_scatter, Ireduce_scatter, out, in, counts, type, MPI_SUM, WORLD);
    case reduce_block:
      CALL(Reduce_scatter_block, Ireduce_scatter_block, out, in, n, type, MPI_SUM, WORLD);
    case scan:
      CALL(Scan, Iscan, out, in, n, type, MPI_SUM, WORLD);
    case exscan:
      CALL(Exscan, Iexscan, out, in, n, type, MPI_SUM, WORLD);
    case neighbour_allgather:
      CALL(Neighbor_allgather, Ineighbor_allgather, out, n, type, in, n, type, with->pair);
    default:
      CALL(Neighbor_alltoall, Ineighbor_alltoall, out, n, type, in, n, type, with->pair);
  }
}

// The columns of `alltoallw` are as wide as divides the length, up to 16.
static int column_width(const struct run* run) {
  int width = 16;
  while (run->length % width != 0) width /= 2;
  return width;
}

static double sum_at(const struct run* run, size_t i) {
  return pattern(run, 0, i) + pattern(run, 1, i);
}

// What `in[i]` must hold.
static double result_at(const struct run* run, size_t i) {
  const size_t n = run->length, own = run->rank * n, width = column_width(run);
  const int how = run->variant, root = run->rank == 0;
  if (how == alltoallw) {
    return pattern(run, i / width % 2, i / width / 2 * 2 * width + run->rank * width + i % width);
  }
  if (how == alltoall || how == alltoallv) return pattern(run, i / n, own + i % n);
  if (how == allgather || how == allgatherv || (root && (how == gather || how == gatherv)))
    return pattern(run, i / n, i % n);
  if (i >= n) return untouched;
  if (how == scatter || how == scatterv) return pattern(run, 0, own + i);
  if (how == reduce_scatter || how == reduce_block) return sum_at(run, own + i);
  if (how == allreduce || how == (root ? reduce : scan)) return sum_at(run, i);
  if (how == scan || (!root && (how == bcast || how == exscan))) return pattern(run, 0, i);
  return how >= neighbour_allgather ? pattern(run, other(run), i) : untouched;
}

static void negate(double* values, size_t count) {
  for (size_t i = 0; i < count; ++i) values[i] = -values[i];
}

static void collective(const struct run* run, long steps) {
  const int n = run->length, width = column_width(run), neighbour = other(run);
  const int how = run->variant, deals = how == scatter || how == scatterv;
  const int transposes = how >= alltoall && how <= alltoallw;
  const int out_blocks =
      deals || transposes || how == reduce_scatter || how == reduce_block ? 2 : 1;
  const int in_blocks = how >= gather && how <= alltoallw && !deals ? 2 : 1;
  struct arguments with = {.counts = {n, n}, .places = {0, n}, .ones = {1, 1}};
  for (int rank = 0; rank < 2; ++rank) {
    const int sizes[] = {n / width, 2 * width}, part[] = {n / width, width};
    const int start[] = {0, rank * width};
    MPI_Type_create_subarray(2, sizes, part, start, MPI_ORDER_C, MPI_DOUBLE, &with.columns[rank]);
    MPI_Type_commit(&with.columns[rank]);
  }
  MPI_Dist_graph_create_adjacent(WORLD, 1, &neighbour, with.ones, 1, &neighbour, with.ones,
                                 MPI_INFO_NULL, 0, &with.pair);
  MPI_Request request = MPI_REQUEST_NULL;
  if (run->count == persistent) {
    // A first start with other data shows up a library that keeps some of it for later ones.
    negate(run->out, (size_t)n * out_blocks);
    call(run, &with, &request);
    MPI_Start(&request);
    MPI_Wait(&request, NO_STATUS);
    negate(run->out, (size_t)n * out_blocks);
  }
  EACH_STEP {
    produce(run->out, (size_t)n * out_blocks);
    run->count == persistent ? (void)MPI_Start(&request) : call(run, &with, &request);
    if (run->count != blocking) MPI_Wait(&request, NO_STATUS);
    consume(run->in, (size_t)n * in_blocks);
  }
  if (run->count == persistent) MPI_Request_free(&request);
  MPI_Comm_free(&with.pair);
  for (int rank = 0; rank < 2; ++rank) MPI_Type_free(&with.columns[rank]);
  // The first rank's result of an exclusive scan is undefined.
  for (size_t i = 0; i < 2 * (size_t)n && (how != exscan || run->rank == 1); ++i)
    check(run->in[i], result_at(run, i));
}

static void local_reduction(const struct run* run, long steps) {
  float *from = (float*)run->out, *into = (float*)run->in;
  const int floats = 2 * run->length;
  for (int i = 0; i < floats; ++i) {
    from[i] = (float)(i % 7);
    into[i] = 3;
  }
  EACH_STEP MPI_Reduce_local(from, into, floats, MPI_FLOAT, MPI_MAX);
  for (int i = 0; i < floats; ++i) check(into[i], i % 7 > 3 ? i % 7 : 3);
}

int lacks_collective(const struct kernel* kernel, const struct run* run) {
  return MPI_VERSION < 4 && kernel->shape == collective && run->count == persistent;
}

const struct kernel collective_kernels[] = {
    SHAPE("collectives-barrier", collective, barrier),
    SHAPE("collectives-bcast", collective, bcast),
    SHAPE("collectives-gather", collective, gather),
    SHAPE("collectives-gatherv", collective, gatherv),
    SHAPE("collectives-scatter", collective, scatter),
    SHAPE("collectives-scatterv", collective, scatterv),
    SHAPE("collectives-allgather", collective, allgather),
    SHAPE("collectives-allgatherv", collective, allgatherv),
    SHAPE("collectives-alltoall", collective, alltoall),
    SHAPE("collectives-alltoallv", collective, alltoallv),
    SHAPE("collectives-alltoallw", collective, alltoallw),
    SHAPE("collectives-reduce", collective, reduce),
    SHAPE("collectives-allreduce", collective, allreduce),
    SHAPE("collectives-reduce-scatter", collective, reduce_scatter),
    SHAPE("collectives-reduce-block", collective, reduce_block),
    SHAPE("collectives-scan", collective, scan),
    SHAPE("collectives-exscan", collective, exscan),
    SHAPE("collectives-neighbour-allgather", collective, neighbour_allgather),
    SHAPE("collectives-neighbour-alltoall", collective, neighbour_alltoall),
    SHAPE("collectives-reduce-local", local_reduction, 0),
    {NULL},
};
