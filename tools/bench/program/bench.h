// The benchmark that weft-bench builds for each MPI library.
#pragma once

#include <stddef.h>

// One case on this rank. All data is doubles that hold whole numbers, so sums are exact.
struct run {
  int rank, ranks;
  int bytes;    // of a message
  int length;   // of a message, in doubles
  int count;    // the kernel's own parameter: a window, a block length
  int variant;  // its kernel's
  int sample;   // changes the data, so that nothing left from an earlier sample passes a check
  double *out, *in;
  const char* scratch;  // a path that a kernel may extend to name a file
};

struct kernel {
  const char* name;
  size_t (*doubles)(const struct run*);  // in each of the two buffers
  // Does the work of `steps` steps, and returns the number of operations in one.
  double (*work)(const struct run*, long steps);
  // What in[i] must hold after `steps` steps.
  double (*expected)(const struct run*, long steps, size_t i);
  // Instead, for a kernel that moves bytes: checks `in`.
  void (*verify)(const struct run*);
  // Instead of those three, for the wide suite; null if this library lacks the calls.
  void (*shape)(const struct run*, long steps);
  int variant;
};

// Each list ends with a null name.
extern const struct kernel table_kernels[], sweep_kernels[], limit_kernels[];
extern const struct kernel message_kernels[], completion_kernels[], datatype_kernels[],
    collective_kernels[], constructor_kernels[], window_kernels[], file_kernels[];
int lacks_collective(const struct kernel*, const struct run*);

double write_block_cyclic(const struct run*, long steps);

// What out[i] holds on a rank at the start of a sample; in[i] is then `untouched`.
double pattern(const struct run*, int rank, size_t i);
static const double untouched = -1;

// A kernel stops the clock around what it does not measure.
void stop_clock(void);
void start_clock(void);

// Ends the job unless the two are equal.
void wrong_value(double found, double expected);
static inline void check(double found, double expected) {
  if (found != expected) wrong_value(found, expected);
}

// Every rank calls both. The probe gives rank 0 the one-way time of a cache line to another core,
// in nanoseconds, through a file that all map. The limit kernels use the rest of it.
enum { commons_size = 3 << 20 };
extern char* commons;
void open_probe(const char* file);
double probe(const struct run* run);
// Leaves the cores idle for a moment.
void nap(const struct run* run);

double now(void);
