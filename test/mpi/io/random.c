// Seeded random views and buffers, against a plain model of the file.
#include <stdio.h>

#include "harness/files.h"

enum { ROUNDS = SIZED(24, 4), MOST_SLOTS = 400, MOST_TILES = 4, NOBODY = -1 };
enum { MOST_BYTES = 64 + MOST_SLOTS * MOST_TILES * (int)sizeof(int) };

static uint64_t state;

// Every rank draws the same numbers.
static int below(int limit) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (int)(state >> 33) % limit;
}

// A tile of ints, each of which belongs to one rank or to none.
static int slots, owners[MOST_SLOTS];

static void deal_slots(void) {
  slots = 1 + below(MOST_SLOTS);
  const int longest = 1 + below(12), regular = below(2), holes = below(2), idle = below(2 * ranks);
  for (int slot = 0, turn = 0; slot < slots; ++turn) {
    int owner = regular ? turn % (ranks + holes) : below(ranks + holes);
    if (owner == ranks || owner == idle) owner = NOBODY;
    for (int n = regular ? longest : 1 + below(longest); n > 0 && slot < slots; --n) {
      owners[slot++] = owner;
    }
  }
}

static MPI_Datatype own_slots(void) {
  int places[MOST_SLOTS], count = 0;
  for (int slot = 0; slot < slots; ++slot) {
    if (owners[slot] == me) places[count++] = slot;
  }
  MPI_Datatype listed, tile;
  MPI_Type_create_indexed_block(count, 1, places, MPI_INT, &listed);
  MPI_Type_create_resized(listed, 0, slots * (MPI_Aint)sizeof(int), &tile);
  MPI_Type_free(&listed);
  return committed(tile);
}

static int value_of(int round, int slot) { return round * 0x1010101 + slot; }

typedef struct {
  int first, count;                     // in the rank's view
  int places[MOST_SLOTS * MOST_TILES];  // in the file, of each item
} Part;

static Part draw_part(int rank) {
  Part part = {0};
  int all[MOST_SLOTS * MOST_TILES], total = 0;
  for (int slot = 0; slot < slots * MOST_TILES; ++slot) {
    if (owners[slot % slots] == rank) all[total++] = slot;
  }
  part.first = below(total / 3 + 1);
  part.count = total - part.first - below(total / 3 + 1);
  memcpy(part.places, all + part.first, part.count * sizeof(int));
  return part;
}

static void put_int(unsigned char* at, int value, bool big_endian) {
  for (int i = 0; i < 4; ++i) at[big_endian ? 3 - i : i] = (unsigned char)(value >> 8 * i);
}

static void run_round(int round) {
  deal_slots();
  const int displacement = below(64), spacing = 1 + below(2), way = below(3), external = below(2);
  char window[16], aggregators[16];
  snprintf(window, sizeof window, "%d", below(2) ? 30 + below(300) : 1 << 20);
  snprintf(aggregators, sizeof aggregators, "%d", 1 + below(ranks));
  context("round %d: way %d, window %s, external %d", round, way, window, external);

  unsigned char model[MOST_BYTES];
  fill(model, sizeof model, round);
  store("data", model, sizeof model);
  Part mine = {0};
  for (int rank = 0; rank < ranks; ++rank) {
    const Part part = draw_part(rank);
    if (rank == me) mine = part;
    for (int i = 0; i < part.count; ++i) {
      put_int(model + displacement + 4 * part.places[i], value_of(round, part.places[i]), external);
    }
  }

  MPI_File file = open_file("data", MPI_MODE_RDWR);
  MPI_Datatype tile = own_slots(), item;
  MPI_Type_create_resized(MPI_INT, 0, spacing * (MPI_Aint)sizeof(int), &item);
  item = committed(item);
  set_hint(file, "cb_buffer_size", window);
  set_hint(file, "cb_nodes", aggregators);
  // Accesses as small as these are seldom merged unasked.
  set_hint(file, "romio_cb_read", round % 4 ? "enable" : "automatic");
  set_hint(file, "romio_cb_write", round % 4 ? "enable" : "automatic");
  MPI_File_set_view(file, displacement, MPI_INT, tile, external ? "external32" : "native",
                    MPI_INFO_NULL);
  MPI_Type_free(&tile);

  int out[2 * MOST_SLOTS * MOST_TILES] = {0}, in[LENGTH(out)] = {0};
  for (int i = 0; i < mine.count; ++i) out[i * spacing] = value_of(round, mine.places[i]);
  MPI_Status status;
  if (way == 2) {
    // Two accesses are under way at once, and end in the other order.
    const int half = mine.count / 2;
    MPI_Request first, second;
    MPI_File_iwrite_at_all(file, mine.first, out, half, item, &first);
    MPI_File_iwrite_at_all(file, mine.first + half, out + half * spacing, mine.count - half, item,
                           &second);
    MPI_Wait(&second, MPI_STATUS_IGNORE);
    MPI_Wait(&first, MPI_STATUS_IGNORE);
  } else {
    (way ? MPI_File_write_at_all : MPI_File_write_at)(file, mine.first, out, mine.count, item,
                                                      &status);
    CHECK_EQ(elements_in(&status, item), mine.count);
  }
  // A rank sees its own writes at once.
  MPI_File_read_at(file, mine.first, in, mine.count, item, &status);
  CHECK_BYTES(in, out, sizeof in);
  settle(file);
  CHECK_FILE("data", model, sizeof model);

  // The file now ends somewhere among the items.
  const int kept = below(slots * MOST_TILES + 1);
  MPI_Barrier(WORLD);
  MPI_File_set_size(file, displacement + 4 * kept);
  int expected = mine.count;
  while (expected > 0 && mine.places[expected - 1] >= kept) out[--expected * spacing] = 0;
  memset(in, 0, sizeof in);
  (way ? MPI_File_read_at_all : MPI_File_read_at)(file, mine.first, in, mine.count, item, &status);
  CHECK_EQ(elements_in(&status, item), expected);
  CHECK_BYTES(in, out, sizeof in);
  MPI_File_close(&file);
  MPI_Type_free(&item);
}

CASE(file_random_views, "14.4.1", RANKS(1, 2, 5)) {
  state = 7 + (uint64_t)ranks;
  for (int round = 0; round < ROUNDS; ++round) run_round(round);
}
