// Reductions, with a sum and with an operation whose result depends on the order of the ranks.
#include "harness/both_counts.h"
#include "harness/collectives.h"

// A value stands for the map x -> ax + b on 16 bits; composing maps is associative but not
// commutative.
static unsigned compose(unsigned first, unsigned second) {
  const unsigned factor = (first >> 16) * (second >> 16);
  return factor << 16 | (((first >> 16) * (second & 0xffff) + first) & 0xffff);
}

static Layout layout;

static void compose_all(void* in, void* inout, Count* count, MPI_Datatype* type) {
  CHECK(*type == layout.type);
  for (Count i = 0; i < *count * layout.stride; i += layout.stride) {
    ((unsigned*)inout)[i] = compose(((unsigned*)in)[i], ((unsigned*)inout)[i]);
  }
}

static MPI_Op op;

// Values repeat, so that long vectors are filled and checked by copying.
enum { CYCLE = 101 };

static unsigned combined(int first_rank, int end_rank, int index, const Run* run) {
  unsigned result = op == MPI_SUM ? 0 : 1U << 16;
  for (int rank = first_rank; rank < end_rank; ++rank) {
    const unsigned value =
        ((unsigned)(index % CYCLE * 31 + rank * 7 + run->round) * 2654435761U) | 1U << 16;
    result = op == MPI_SUM ? result + value : compose(result, value);
  }
  return result;
}

static size_t bytes_of(int count) { return (size_t)count * layout.stride * sizeof(int); }

static void put(unsigned* data, int first_index, int count, int first_rank, int end_rank,
                const Run* run) {
  for (int i = 0; i < count && i < CYCLE; ++i)
    data[i * layout.stride] = combined(first_rank, end_rank, first_index + i, run);
  for (int i = CYCLE; i < count; i += CYCLE)
    memcpy(data + i * layout.stride, data, bytes_of(count - i < CYCLE ? count - i : CYCLE));
}

typedef enum { REDUCE, ALLREDUCE, SCAN, EXSCAN, SCATTER_BLOCK, SCATTER } Kind;
static Kind kind;

// What this rank contributes, and which part of whose contributions it gets back.
typedef struct {
  int total, first, count, end_rank;
  Count counts[MOST_PEERS];
} Share;

static Share share_of(const Trial* t) {
  Share share = {t->count, 0, t->count, t->peers, {0}};
  if (kind == REDUCE && !t->is_root) share.count = 0;
  if (kind == SCAN || kind == EXSCAN) share.end_rank = t->rank + (kind == SCAN);
  if (kind != SCATTER && kind != SCATTER_BLOCK) return share;
  // Both groups of an intercommunicator must have the same total.
  const int members = size_of(t->comm), block = t->count * (members == t->peers ? 1 : t->peers);
  share.total = block * members;
  for (int i = 0; i < members; ++i) share.counts[i] = block;
  if (kind == SCATTER && members > 1) share.counts[0] = 0, share.counts[members - 1] = 2 * block;
  for (int i = 0; i < t->rank; ++i) share.first += (int)share.counts[i];
  share.count = (int)share.counts[t->rank];
  return share;
}

static void call(Run* run, const Trial* t, const Share* share, const void* out, void* in) {
  switch (kind) {
    case REDUCE:
      RUN(*run, Reduce, Ireduce, out, in, t->count, layout.type, op, t->root, t->comm);
      break;
    case ALLREDUCE:
      RUN(*run, Allreduce, Iallreduce, out, in, t->count, layout.type, op, t->comm);
      break;
    case SCAN:
      RUN(*run, Scan, Iscan, out, in, t->count, layout.type, op, t->comm);
      break;
    case EXSCAN:
      RUN(*run, Exscan, Iexscan, out, in, t->count, layout.type, op, t->comm);
      break;
    case SCATTER_BLOCK:
      RUN(*run, Reduce_scatter_block, Ireduce_scatter_block, out, in, share->count, layout.type, op,
          t->comm);
      break;
    case SCATTER:
      RUN(*run, Reduce_scatter, Ireduce_scatter, out, in, share->counts, layout.type, op, t->comm);
      break;
  }
}

static void reduce(const Trial* t) {
  // Predefined operations are defined on predefined types only.
  layout = op == MPI_SUM ? (Layout){MPI_UNSIGNED, 1} : t->in;
  const Share share = share_of(t);
  const bool in_place = t->in_place && (kind != REDUCE || t->is_root);
  unsigned* out = blank(bytes_of(share.total));
  unsigned* in = blank(bytes_of(in_place ? share.total : share.count));
  unsigned* wanted = blank(bytes_of(share.total));
  for (Run run = {0}; next_round(&run);) {
    put(in_place ? in : out, 0, share.total, t->rank, t->rank + 1, &run);
    call(&run, t, &share, in_place ? MPI_IN_PLACE : out, in);
    put(wanted, share.first, share.count, 0, share.end_rank, &run);
    if (share.end_rank > 0) CHECK_BYTES(in, wanted, bytes_of(share.count));
    put(wanted, 0, share.total, t->rank, t->rank + 1, &run);
    if (!in_place) CHECK_BYTES(out, wanted, bytes_of(share.total));
  }
  RELEASE(out);
  RELEASE(in);
  RELEASE(wanted);
}

static void try_kind(Kind chosen, int reach) {
  kind = chosen;
  op = MPI_SUM;
  for_each_trial(reduce, reach);
  MPI_Op_create(compose_all, 0, &op);
  for_each_trial(reduce, reach);
  MPI_Op_free(&op);
  CHECK(op == MPI_OP_NULL);
}

CASE(reduce, "6.9.1", RANKS(5), EVERY_STYLE) { try_kind(REDUCE, INTRA); }
CASE(long_reduce, "6.9.1", RANKS(5), EVERY_STYLE) {
  kind = REDUCE;
  Trial trial = {.comm = WORLD, .rank = me, .peers = ranks, .count = 300007, .in = {.stride = 2}};
  MPI_Type_create_resized(MPI_UNSIGNED, 0, 2 * sizeof(unsigned), &trial.in.type);
  MPI_Type_commit(&trial.in.type);
  MPI_Op ordered;
  MPI_Op_create(compose_all, 0, &ordered);
  for (trial.root = 0; trial.root < 4; ++trial.root) {
    op = trial.root < 2 ? MPI_SUM : ordered;
    trial.is_root = trial.root == me;
    trial.meets_root = true;
    trial.in_place = trial.root % 2;
    reduce(&trial);
  }
  MPI_Op_free(&ordered);
  MPI_Type_free(&trial.in.type);
}

CASE(allreduce, "6.9.6", RANKS(5), EVERY_STYLE) { try_kind(ALLREDUCE, INTRA); }

CASE(scan, "6.11", RANKS(5), EVERY_STYLE) {
  try_kind(SCAN, INTRA);
  try_kind(EXSCAN, INTRA);
}

CASE(reduce_scatter, "6.10", RANKS(5), EVERY_STYLE) {
  try_kind(SCATTER_BLOCK, INTRA);
  try_kind(SCATTER, INTRA);
}

CASE(reductions_between_groups, "6.2.2", RANKS(5), EVERY_STYLE) {
  const Kind kinds[] = {REDUCE, ALLREDUCE, SCATTER_BLOCK, SCATTER};
  for (int i = 0; i < LENGTH(kinds); ++i) try_kind(kinds[i], INTER);
}

CASE(local_reduction, "6.9.7", RANKS(1)) {
  unsigned in[2] = {0x30005, 0x70002}, inout[2] = {0x50001, 0x90004};
  int commutes = -1;
  layout = (Layout){MPI_UNSIGNED, 1};
  MPI_Op_create(compose_all, 0, &op);
  MPI_Reduce_local(in, inout, 2, MPI_UNSIGNED, op);
  CHECK_INTS(inout, 0xf0008, 0x3f001e);
  MPI_Op_commutative(op, &commutes);
  CHECK_EQ(commutes, 0);
  MPI_Op_commutative(MPI_SUM, &commutes);
  CHECK_EQ(commutes, 1);
  MPI_Op_free(&op);
}

#ifndef LARGE_COUNT
CASE(reductions_among_many, "6.9.5", RANKS(8), INT_COUNTS) {
  for (Kind each = REDUCE; each <= SCATTER; ++each) try_kind(each, INTRA);
}
#endif
