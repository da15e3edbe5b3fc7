// Operations of every kind, length and layout, which take every way that a library has to a target.
#include "harness/windows.h"

static uint32_t seed;

static int draw(int bound) {
  seed = seed * 1664525 + 1013904223;
  return (int)((seed >> 8) % (uint32_t)bound);
}

// `count` ints, in increasing places.
typedef struct {
  MPI_Datatype type;
  int count;
  int* places;
} Layout;

// It spans at most three times its ints.
static Layout draw_layout(int count) {
  const int kind = draw(3), blocks[] = {1, 2, 8, 96}, block = blocks[draw(LENGTH(blocks))];
  Layout layout = {.count = count, .places = calloc(count, sizeof(int))};
  int *lengths = calloc(count, sizeof(int)), *starts = calloc(count, sizeof(int)), runs = 0;
  for (int done = 0, place = 0; done < count; ++runs) {
    const int length = kind == 0 ? count : kind == 1 ? block : 1 + draw(block);
    starts[runs] = place;
    lengths[runs] = length < count - done ? length : count - done;
    for (int i = 0; i < lengths[runs]; ++i) layout.places[done++] = place++;
    place += kind == 1 ? block : 1 + draw(2);
  }
  MPI_Type_indexed(runs, lengths, starts, MPI_INT, &layout.type);
  layout.type = committed(layout.type);
  free(lengths), free(starts);
  return layout;
}

static void free_layout(Layout layout) { MPI_Type_free(&layout.type), free(layout.places); }

typedef struct {
  int *out, *in, *wanted;
  int span;
} Operation;

// Each origin has a slice of each window, so it can keep a model of that slice.
static Operation begin(Window w, int rank, MPI_Aint start, int* model, int count, bool atomic) {
  enum { ACCUMULATE, GET_ACCUMULATE, REPLACE, PUT, GET };
  const int kind = draw(atomic ? PUT : GET + 1), span = 3 * count;
  const Layout near = draw_layout(count), far = draw_layout(count);
  const Operation op = {calloc(span, sizeof(int)), calloc(span, sizeof(int)),
                        calloc(span, sizeof(int)), span};
  for (int i = 0, first = draw(1000); i < count; ++i) {
    int *value = &model[far.places[i]], given = op.out[near.places[i]] = first + i;
    if (kind == GET || kind == GET_ACCUMULATE) op.wanted[near.places[i]] = *value;
    if (kind != GET) *value = kind < REPLACE ? *value + given : given;
  }
  if (kind == PUT) MPI_Put(op.out, 1, near.type, rank, start, 1, far.type, w.win);
  if (kind == GET) MPI_Get(op.in, 1, near.type, rank, start, 1, far.type, w.win);
  if (kind == ACCUMULATE || kind == REPLACE) {
    MPI_Accumulate(op.out, 1, near.type, rank, start, 1, far.type,
                   kind == REPLACE ? MPI_REPLACE : MPI_SUM, w.win);
  }
  if (kind == GET_ACCUMULATE) {
    MPI_Get_accumulate(op.out, 1, near.type, op.in, 1, near.type, rank, start, 1, far.type, MPI_SUM,
                       w.win);
  }
  free_layout(near), free_layout(far);
  return op;
}

static void check_and_free(Operation op) {
  CHECK_BYTES(op.in, op.wanted, op.span * sizeof(int));
  free(op.out), free(op.in), free(op.wanted);
}

typedef enum { FENCE, START, LOCK, UNCHECKED_LOCK, LOCK_ALL, EPOCH_KINDS } EpochKind;

static void open_epoch(Window w, EpochKind kind, int rank, int origin) {
  MPI_Group origins = group_of_ranks(1, &origin), targets = group_of_ranks(1, &rank);
  if (kind == FENCE) MPI_Win_fence(0, w.win);
  if (kind == START) MPI_Win_post(origins, 0, w.win), MPI_Win_start(targets, 0, w.win);
  if (kind == LOCK) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, w.win);
  if (kind == UNCHECKED_LOCK) MPI_Win_lock(MPI_LOCK_SHARED, rank, MPI_MODE_NOCHECK, w.win);
  if (kind == LOCK_ALL) MPI_Win_lock_all(0, w.win);
  MPI_Group_free(&origins), MPI_Group_free(&targets);
}

static void close_epoch(Window w, EpochKind kind, int rank) {
  if (kind == FENCE) MPI_Win_fence(MPI_MODE_NOSUCCEED, w.win);
  if (kind == START) MPI_Win_complete(w.win), MPI_Win_wait(w.win);
  if (kind == LOCK || kind == UNCHECKED_LOCK) MPI_Win_unlock(rank, w.win);
  if (kind == LOCK_ALL) MPI_Win_unlock_all(w.win);
}

// An epoch has a long operation, a burst of short ones, or accumulates that meet in one place.
static void use_epoch(Window w, EpochKind kind, int shift, int* models, int slice) {
  enum { BURST = 60 };
  const int rank = (me + shift) % ranks, shape = draw(3), n = shape == 0 ? 1 : 1 + draw(BURST);
  const int room = shape == 2 ? slice / 8 : slice / n;
  Operation operations[BURST];
  open_epoch(w, kind, rank, (me + ranks - shift) % ranks);
  if (draw(4) == 0) sleep_ms(1);
  for (int i = 0; i < n; ++i) {
    const int place = shape == 2 ? 0 : i * room;
    const int count = 1 + draw(1 + ((room / 3 - 1) >> draw(shape == 0 ? 3 : 14)));
    operations[i] = begin(w, rank, w.starts[rank] + (me * slice + place) * sizeof(int),
                          models + rank * slice + place, count, shape == 2);
  }
  close_epoch(w, kind, rank);
  for (int i = 0; i < n; ++i) check_and_free(operations[i]);
}

static void mix_operations(int slice, int rounds) {
  const size_t bytes = (size_t)ranks * slice * sizeof(int);
  seed = 17 + me;
  EACH_WINDOW(w, bytes, 0) {
    int *models = calloc(1, bytes), *wanted = calloc(1, bytes);
    for (int round = 0; round < rounds; ++round) {
      const EpochKind kind = round * EPOCH_KINDS / rounds;
      // A window may not be locked while it is exposed.
      if (kind != (EpochKind)((round - 1) * EPOCH_KINDS / rounds)) MPI_Barrier(WORLD);
      use_epoch(w, kind, round % 4 == 3 ? round % ranks : 1, models, slice);
    }
    settle(w);
    MPI_Alltoall(models, slice, MPI_INT, wanted, slice, MPI_INT, WORLD);
    CHECK_BYTES(w.base, wanted, bytes);
    free(models), free(wanted);
  }
}

CASE(mixed_operations, "12.3", RANKS(2, 5)) { mix_operations(30000, SIZED(30, 10)); }
CASE(mixed_long_operations, "12.3", RANKS(2)) { mix_operations(SIZED(1000000, 300000), 5); }

// Each get must find the accumulate of the epoch before, though the two may take different ways.
CASE(fence_orders_all_ways, "12.5.1", RANKS(2, 3)) {
  enum { INTS = 10000, ROUNDS = 30 };
  static int in[INTS];
  EACH_WINDOW(w, sizeof in, 0) {
    const int one = 1, source = ranks == 2 ? right : left;
    MPI_Win_fence(0, w.win);
    for (int round = 1; round <= ROUNDS; ++round) {
      MPI_Accumulate(&one, 1, MPI_INT, right, w.starts[right], 1, MPI_INT, MPI_SUM, w.win);
      MPI_Win_fence(0, w.win);
      MPI_Get(in, INTS, MPI_INT, source, w.starts[source], INTS, MPI_INT, w.win);
      MPI_Win_fence(0, w.win);
      CHECK_EQ(in[0], round);
    }
  }
}

// One of these puts fills a batch to its last byte. The target comes back to MPI while an origin
// that did not wait for it would be copying.
CASE(wait_follows_a_put_that_fills_a_batch, "12.5.2", RANKS(2)) {
  enum { MOST = 64 << 10 };
  static char out[MOST];
  const int other = 1 - me;
  MPI_Group group = group_of_ranks(1, &other);
  EACH_WINDOW(w, 2 * MOST, 0) {
    for (int bytes = MOST - 128, mark = 1; bytes <= MOST; bytes += 8, ++mark) {
      if (me == 0) {
        MPI_Datatype spread;
        MPI_Type_vector(bytes, 1, 2, MPI_CHAR, &spread);
        MPI_Type_commit(&spread);
        memset(out, mark, sizeof out);
        MPI_Win_start(group, 0, w.win);
        MPI_Put(out, bytes, MPI_CHAR, other, w.starts[other], 1, spread, w.win);
        MPI_Win_complete(w.win);
        MPI_Type_free(&spread);
      } else {
        MPI_Win_post(group, 0, w.win);
        sleep_ms(2);
        MPI_Win_wait(w.win);
        const int last = ((const char*)w.base)[2 * (bytes - 1)];
        CHECK_EQ(last, mark);
      }
      MPI_Barrier(WORLD);
    }
  }
  MPI_Group_free(&group);
}

// Rank 0 attaches and detaches far more regions than it ever has at once.
CASE(origins_follow_attach_and_detach, "12.2.4", RANKS(3), PROMISE) {
  enum { CELLS = 40, ROUNDS = 12 };
  static int cells[CELLS][3];
  MPI_Aint first;
  MPI_Win win;
  MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  MPI_Get_address(cells, &first);
  MPI_Bcast(&first, 1, MPI_AINT, 0, WORLD);
  MPI_Win_lock_all(0, win);
  for (int round = 1; round <= ROUNDS; ++round) {
    for (int i = round % 2; me == 0 && i < CELLS; i += 2)
      MPI_Win_attach(win, cells[i], sizeof *cells);
    MPI_Barrier(WORLD);
    // Rank 2 misses many changes. A refused put takes none of the others with it.
    const bool puts = me == 1 || (me == 2 && round % 5 == 0);
    int refusals = 0;
    for (int i = 0; puts && i < CELLS; ++i) {
      refusals += MPI_Put(&round, 1, MPI_INT, 0, first + i * sizeof *cells + me * sizeof(int), 1,
                          MPI_INT, win) != MPI_SUCCESS;
    }
    refusals += MPI_Win_flush(0, win) != MPI_SUCCESS;
    CHECK_EQ(refusals > 0, puts);
    MPI_Barrier(WORLD);
    MPI_Win_sync(win);
    for (int i = 0; me == 0 && i < CELLS; ++i) {
      const int mark = i % 2 == round % 2 ? round : 0;
      CHECK_INTS(cells[i], 0, mark, round % 5 == 0 ? mark : 0);
      memset(cells[i], 0, sizeof *cells);
      if (mark != 0) MPI_Win_detach(win, cells[i]);
    }
  }
  MPI_Win_unlock_all(win);
  MPI_Win_free(&win);
}

// More windows than a rank has room for in shared memory, and on one rank sooner than on the
// others.
CASE(thousands_of_windows, "12.2.1", RANKS(3)) {
  enum { OWN = 4090, COMMON = 10 };
  static MPI_Win own[OWN], common[COMMON];
  static int cells[COMMON];
  for (int i = 0; me == 0 && i < OWN; ++i)
    MPI_Win_create(NULL, 0, 1, MPI_INFO_NULL, MPI_COMM_SELF, &own[i]);
  for (int i = 0; i < COMMON; ++i) {
    MPI_Win_create(&cells[i], sizeof(int), 1, MPI_INFO_NULL, WORLD, &common[i]);
    for (int rank = 0; rank < ranks; ++rank) {
      int value = -1;
      MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, common[i]);
      MPI_Get(&value, 1, MPI_INT, rank, 0, 1, MPI_INT, common[i]);
      MPI_Win_flush(rank, common[i]);
      ++value;
      MPI_Put(&value, 1, MPI_INT, rank, 0, 1, MPI_INT, common[i]);
      MPI_Win_unlock(rank, common[i]);
    }
  }
  for (int i = 0; i < COMMON; ++i) {
    MPI_Win_free(&common[i]);
    CHECK_EQ(cells[i], ranks);
  }
  for (int i = 0; me == 0 && i < OWN; ++i) MPI_Win_free(&own[i]);
}
