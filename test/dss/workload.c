/* workload SHAPE DESCRIBED ITEMS BUFFERS packs that many buffers of that many items, and unpacks
 * and checks each. It prints the processor seconds of packing and of unpacking, the bytes of one
 * buffer, and the peak memory in bytes. Making and freeing buffers and values is counted in. */
#include <time.h>

#include "test/dss/either.h"
#include "test/mpi/harness/peak_memory.h"

enum { NUMBERS = 1024, WORDS = 16, BATCH = 16 };

static int32_t numbers[NUMBERS];
static char* words[WORDS];
static Value* values[WORDS];

static void pack_small(Buffer* buffer, long item) {
  const int number = (int)item;
  const uint64_t wide = item;
  REQUIRE((item % 2 ? dss_pack(buffer, &number, 1, TYPE(INT))
                    : dss_pack(buffer, &wide, 1, TYPE(UINT64))) == 0);
}

static void unpack_small(Buffer* buffer, long item) {
  int number = 0;
  uint64_t wide = 0;
  int32_t count = 1;
  REQUIRE((item % 2 ? dss_unpack(buffer, &number, &count, TYPE(INT))
                    : dss_unpack(buffer, &wide, &count, TYPE(UINT64))) == 0);
  REQUIRE(number + (long)wide == item);
}

static void pack_array(Buffer* buffer, long item) {
  numbers[NUMBERS - 1] = (int32_t)item;
  REQUIRE(dss_pack(buffer, numbers, NUMBERS, TYPE(INT32)) == 0);
}

static void unpack_array(Buffer* buffer, long item) {
  int32_t read[NUMBERS], count = NUMBERS;
  REQUIRE(dss_unpack(buffer, read, &count, TYPE(INT32)) == 0);
  REQUIRE(read[7] == numbers[7] && read[NUMBERS - 1] == item);
}

static void pack_string(Buffer* buffer, long item) {
  REQUIRE(dss_pack(buffer, &words[item % WORDS], 1, TYPE(STRING)) == 0);
}

static void unpack_string(Buffer* buffer, long item) {
  char* word = NULL;
  int32_t count = 1;
  REQUIRE(dss_unpack(buffer, &word, &count, TYPE(STRING)) == 0);
  REQUIRE(word[0] == words[item % WORDS][0]);
  free(word);
}

static void pack_value(Buffer* buffer, long item) {
  REQUIRE(dss_pack(buffer, &values[item % WORDS], 1, TYPE(VALUE)) == 0);
}

static void unpack_value(Buffer* buffer, long item) {
  Value* value = NULL;
  int32_t count = 1;
  REQUIRE(dss_unpack(buffer, &value, &count, TYPE(VALUE)) == 0);
  REQUIRE(value->type == values[item % WORDS]->type && value->key[0] == words[item % 4][0]);
  free_value(value);
}

static const struct Shape {
  const char* name;
  void (*pack)(Buffer*, long);
  void (*unpack)(Buffer*, long);
} shapes[] = {{"small", pack_small, unpack_small},
              {"arrays", pack_array, unpack_array},
              {"strings", pack_string, unpack_string},
              {"values", pack_value, unpack_value}};

static void make_data(void) {
  static const int held[] = {TYPE(UINT32), TYPE(STRING), TYPE(INT), TYPE(SIZE)};
  for (int i = 0; i < NUMBERS; ++i) numbers[i] = i * 100003;
  for (int i = 0; i < WORDS; ++i) {
    words[i] = memset(calloc(80, 1), 'a' + i, 8 + 4 * i);
    values[i] = new_value();
    values[i]->key = words[i % 4];
    values[i]->type = held[i % 4];
    if (held[i % 4] == TYPE(STRING)) values[i]->data.string = words[i];
  }
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char** argv) {
  REQUIRE(argc == 5);
  const struct Shape* shape = shapes;
  while (strcmp(shape->name, argv[1]) != 0) REQUIRE(++shape < shapes + 4);
  const bool described = atoi(argv[2]);
  const long items = atol(argv[3]);
  start_library();
  make_data();

  double packing = 0, unpacking = 0;
  ByteCount size = 0;
  /* The clock is a system call, so it is read once a batch. */
  for (long left = atol(argv[4]); left > 0; left -= BATCH) {
    void* bytes[BATCH];
    const double start = now();
    for (int i = 0; i < BATCH && i < left; ++i) {
      Buffer* buffer = new_buffer(described);
      for (long item = 0; item < items; ++item) shape->pack(buffer, item);
      REQUIRE(dss_unload(buffer, &bytes[i], &size) == 0);
      free_buffer(buffer);
    }
    const double middle = now();
    for (int i = 0; i < BATCH && i < left; ++i) {
      Buffer* buffer = new_buffer(described);
      REQUIRE(dss_load(buffer, bytes[i], size) == 0);
      for (long item = 0; item < items; ++item) shape->unpack(buffer, item);
      free_buffer(buffer);
    }
    packing += middle - start;
    unpacking += now() - middle;
  }
  printf("%.9f %.9f %zu %ld\n", packing, unpacking, (size_t)size, peak_bytes());
  return 0;
}
