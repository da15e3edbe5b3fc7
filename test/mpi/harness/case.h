// What every case file includes. docs/internals/testing.md explains how to add a case.
#pragma once

#include <limits.h>
#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// Printed by weft-conform for the library under test: HAVE_MPI_x for each function that the library
// offers, and EXPORTS_MPI_x even if its header does not declare it.
#include "offered.h"

enum CaseFlag {
  PROMISE = 1 << 0,      // Weft's own promise, which the standard does not ask for
  BIG = 1 << 1,          // needs several GiB of memory
  THREADS = 1 << 2,      // runs under MPI_THREAD_MULTIPLE
  STARTS_MPI = 1 << 3,   // initializes and finalizes by itself
  ENDS_JOB = 1 << 4,     // calls expect_end(), and then the job must end with a failure
  EVERY_STYLE = 1 << 5,  // runs three times: blocking, non-blocking and persistent
  INT_COUNTS = 1 << 6,   // has no large-count form, although the rest of its file does
  LOSES_RANKS = 1 << 7,  // runs with fault tolerance; a rank calls count_as_passed() before it dies
};

// Open MPI 5 has what MPI 4 added, but for large counts, and still calls itself MPI 3.1.
#define HAVE_MPI_4 HAVE_MPI_Session_init

// A file that includes both_counts.h is compiled a second time with LARGE_COUNT set.
#ifdef LARGE_COUNT
#define CASE_SUFFIX "_c"
#else
#define CASE_SUFFIX ""
#endif

// A count or length that is too much for emulated hosts, and what -DSMALL_SIZES makes of it.
#ifdef SMALL_SIZES
#define SIZED(usual, small) (small)
#else
#define SIZED(usual, small) (usual)
#endif

// CASE(name, "section", RANKS(2, 5), FLAG | FLAG) { ... }
// weft-conform reads the section and the rank counts from the source. 0 ranks means no launcher.
#define CASE(name, section, rank_counts, ...)                                          \
  static void case_##name(void);                                                       \
  __attribute__((constructor)) static void register_##name(void) {                     \
    static Case entry = {.title = #name CASE_SUFFIX, .run = case_##name, __VA_ARGS__}; \
    register_case(&entry);                                                             \
  }                                                                                    \
  static void case_##name(void)

typedef struct Case {
  const char* title;
  void (*run)(void);
  int flags;
  struct Case* next;
} Case;
void register_case(Case* entry);

typedef enum { BLOCKING, NONBLOCKING, PERSISTENT } Style;
extern Style style;

// This process in MPI_COMM_WORLD, and its neighbours in a ring.
extern int me, ranks, left, right;
#define WORLD MPI_COMM_WORLD
#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))

// A STARTS_MPI case calls this once it has a communicator of the whole job.
void find_place(MPI_Comm job);
void expect_end(void);
void count_as_passed(void);

// Checks end the job at the first failure. Unchecked MPI calls rely on MPI_ERRORS_ARE_FATAL.
#define HERE __FILE__, __LINE__
#define CHECK(condition) ((condition) ? (void)0 : fail(HERE, "%s is false", #condition))
#define CHECK_EQ(actual, expected) check_equal(HERE, #actual, (actual), (expected))
#define CHECK_TEXT(actual, expected) check_text(HERE, #actual, (actual), (expected))
#define CHECK_CLASS(call, expected) check_class(HERE, #call, (call), (expected))
#define CHECK_BYTES(actual, expected, bytes) \
  check_bytes(HERE, #actual, (actual), (expected), (bytes))
#define CHECK_INTS(actual, ...) \
  CHECK_BYTES(actual, ((int[]){__VA_ARGS__}), sizeof((int[]){__VA_ARGS__}))
#define CHECK_PATTERN(buffer, bytes, seed) check_pattern(HERE, (buffer), (bytes), (seed))
#define CHECK_UNTOUCHED(buffer, bytes) check_untouched(HERE, (buffer), (bytes))
#define CHECK_STATUS(status, source, tag, bytes) \
  check_status(HERE, &(status), (source), (tag), (bytes))
#define CHECK_INFO(info, key, expected) check_info(HERE, (info), (key), (expected))
#define RELEASE(buffer) release(HERE, (buffer))

// Says what a loop is doing, for the message of a check that fails.
__attribute__((format(printf, 1, 2))) void context(const char* format, ...);
__attribute__((noreturn, format(printf, 3, 4))) void fail(const char* file, int line,
                                                          const char* format, ...);
void check_equal(const char* file, int line, const char* what, long long actual,
                 long long expected);
void check_text(const char* file, int line, const char* what, const char* actual,
                const char* expected);
void check_class(const char* file, int line, const char* what, int code, int expected);
void check_bytes(const char* file, int line, const char* what, const void* actual,
                 const void* expected, size_t bytes);
void check_pattern(const char* file, int line, const void* buffer, size_t bytes, int seed);
void check_untouched(const char* file, int line, const void* buffer, size_t bytes);
void check_status(const char* file, int line, const MPI_Status* status, int source, int tag,
                  MPI_Count bytes);
// A null `expected` means that the key is absent.
void check_info(const char* file, int line, MPI_Info info, const char* key, const char* expected);

// Buffers lie between guard bytes, which RELEASE checks. No pattern holds the byte UNTOUCHED.
enum { UNTOUCHED = 0xEE };
void* blank(size_t bytes);
void* patterned(size_t bytes, int seed);
void fill(void* buffer, size_t bytes, int seed);
void release(const char* file, int line, void* buffer);

// Sizes on both sides of the points where libraries change protocol, up to LARGE.
enum { MESSAGE_SIZES = 18, LARGE = 3 * 1024 * 1024 + 5 };
extern const int message_sizes[MESSAGE_SIZES];

// Events pass through files, so that a rank can wait for another while it stays outside MPI.
void announce(const char* event);
void await(const char* event);
void sleep_ms(int milliseconds);

// Shorthands for what nearly every case does.
void send_int(int value, int destination, int tag, MPI_Comm comm);
int receive_int(int source, int tag, MPI_Comm comm);
int rank_in(MPI_Comm comm);
int size_of(MPI_Comm comm);
int sum_over(MPI_Comm comm, int value);
MPI_Comm duplicate(MPI_Comm comm);
MPI_Datatype committed(MPI_Datatype type);
MPI_Info info_with(const char* key, const char* value);
void return_errors(void);
// The intercommunicator between the world's first `lower` ranks and the rest.
MPI_Comm split_world_at(int lower);
