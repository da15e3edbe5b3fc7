// bench [PROBE_FILE SAMPLES SECONDS KERNEL:BYTES:COUNT...]
//
// Rank 0 prints "library VERSION", "ranks N", and for each sample "sample CASE VALUE BEFORE AFTER".
// The value of a kernel is the seconds for one operation. BEFORE and AFTER are the probes around
// it, or 0 if all ranks were on one core. With BENCH_PLACEMENT="LOW HIGH", a sample waits for a
// probe between the two. A case whose calls the library lacks gives "absent CASE".

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"

static const char* current_case = "";
static double clock_total;

static double read_clock(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

double now(void) { return read_clock(CLOCK_MONOTONIC); }
void start_clock(void) { clock_total -= now(); }
void stop_clock(void) { clock_total += now(); }

static _Noreturn void give_up(const char* cause) {
  fprintf(stderr, "%s: %s\n", current_case, cause);
  MPI_Abort(MPI_COMM_WORLD, 1);
  exit(1);
}

void wrong_value(double found, double expected) {
  char cause[100];
  snprintf(cause, sizeof cause, "wrong data: %.17g instead of %.17g", found, expected);
  give_up(cause);
}

double pattern(const struct run* run, int rank, size_t i) {
  return (double)((i * 64 + rank) * 1024 + run->sample % 1024);
}

static double largest(double value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return value;
}

static void report(const struct run* run, double value, double before, double after) {
  if (run->rank == 0) printf("sample %s %.9g %.1f %.1f\n", current_case, value, before, after);
}

struct sample {
  double seconds, operations, before, after;
};

static struct sample take_sample(const struct kernel* kernel, struct run* run, long steps) {
  const size_t doubles = kernel->doubles(run);
  ++run->sample;
  for (size_t i = 0; i < doubles; ++i) {
    run->out[i] = pattern(run, run->rank, i);
    run->in[i] = untouched;
  }
  struct sample sample = {0};
  sample.before = probe(run);
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = now();
  clock_total = -start;
  if (kernel->shape != NULL) {
    clock_total = 0;
    kernel->shape(run, steps);
    sample.operations = steps;
  } else {
    sample.operations = kernel->work(run, steps) * steps;
    stop_clock();
  }
  // A rank that needs nothing from the others may be done before the next one gets its core.
  const double first_start = -largest(-start);
  sample.seconds = largest(start - first_start + clock_total);
  sample.after = probe(run);
  if (kernel->verify != NULL) kernel->verify(run);
  for (size_t i = 0; i < doubles && kernel->expected != NULL; ++i)
    check(run->in[i], kernel->expected(run, steps, i));
  return sample;
}

// The host of a virtual machine moves cores that are idle. Returns whether the ranks had to be.
static int await_placement(const struct run* run) {
  static double patience = 12;  // seconds, for the whole job
  const char* wanted = getenv("BENCH_PLACEMENT");
  double low = 0, high = 0;
  if (wanted == NULL || sscanf(wanted, "%lf %lf", &low, &high) != 2) return 0;
  for (int napped = 0;; napped = 1) {
    const double start = now(), found = largest(probe(run));
    if ((low < found && found <= high) || patience <= 0) return napped;
    nap(run);
    patience -= largest(now() - start);
  }
}

// Kernels stamp the first word even of an empty message.
static double* allocate(size_t doubles) {
  void* buffer = NULL;
  if (posix_memalign(&buffer, 4096, (doubles + 1) * sizeof(double)) != 0) give_up("out of memory");
  return buffer;
}

static void measure(const struct kernel* kernel, struct run* run, int samples, double seconds) {
  run->out = allocate(kernel->doubles(run));
  run->in = allocate(kernel->doubles(run));
  // These unreported samples warm up, and find the number of steps that fills the time. The first
  // steps may include making a connection or touching a library's buffers, so the search ends only
  // with two samples in a row that are long enough.
  await_placement(run);
  long steps = 1;
  double spent = take_sample(kernel, run, steps).seconds;
  for (int in_a_row = 0; in_a_row < 2 && spent < 4 * seconds;) {
    spent = take_sample(kernel, run, steps *= spent < seconds / 4 ? 4 : 1).seconds;
    in_a_row = spent < seconds / 4 ? 0 : in_a_row + 1;
  }
  steps = 1 + (long)(steps * seconds / spent);
  for (int i = 0; i < samples; ++i) {
    if (await_placement(run)) take_sample(kernel, run, steps);  // The new cores' caches are cold.
    const struct sample sample = take_sample(kernel, run, steps);
    report(run, sample.seconds / sample.operations, sample.before, sample.after);
  }
  free(run->out);
  free(run->in);
}

static double resident_bytes(void) {
  long pages = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  FILE* file = fopen("/proc/self/statm", "r");
  if (file == NULL || fscanf(file, "%*d %ld", &pages) != 1) give_up("cannot read /proc/self/statm");
  fclose(file);
  return (double)pages * sysconf(_SC_PAGESIZE);
}

// The share of a core that rank 1 uses while it waits a second for a message.
static double busy_while_blocked(const struct run* run) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (run->rank == 0) {
    sleep(1);
    MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    return 0;
  }
  const double start = now(), used = read_clock(CLOCK_PROCESS_CPUTIME_ID);
  MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return (read_clock(CLOCK_PROCESS_CPUTIME_ID) - used) / (now() - start);
}

static const struct kernel* find_kernel(const char* name) {
  const struct kernel* lists[] = {table_kernels,      sweep_kernels,       limit_kernels,
                                  message_kernels,    completion_kernels,  datatype_kernels,
                                  collective_kernels, constructor_kernels, window_kernels,
                                  file_kernels};
  for (size_t list = 0; list < sizeof lists / sizeof *lists; ++list) {
    for (const struct kernel* kernel = lists[list]; kernel->name != NULL; ++kernel)
      if (strcmp(kernel->name, name) == 0) return kernel;
  }
  return NULL;
}

// Some libraries crash or hang on some shapes, so the driver is told which one it was.
static void announce_shape(const struct run* run, double seconds) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (run->rank == 0) printf("starting %s\n", current_case);
  fflush(stdout);
  alarm(15 + (unsigned)(100 * seconds));
}

static void run_case(struct run run, int samples, double seconds) {
  char name[48];
  if (sscanf(current_case, "%47[a-z-]:%d:%d", name, &run.bytes, &run.count) != 3)
    give_up("a case is KERNEL:BYTES:COUNT");
  run.length = run.bytes / (int)sizeof(double);
  const struct kernel* kernel = find_kernel(name);
  if (kernel != NULL && ((!kernel->work && !kernel->shape) || lacks_collective(kernel, &run))) {
    if (run.rank == 0) printf("absent %s\n", current_case);
  } else if (kernel != NULL) {
    run.variant = kernel->variant;
    if (kernel->shape != NULL) announce_shape(&run, seconds);
    measure(kernel, &run, samples, seconds);
    alarm(0);
  } else if (strcmp(name, "memory") == 0) {
    report(&run, largest(resident_bytes()), 0, 0);
  } else if (strcmp(name, "blocked") == 0) {
    report(&run, largest(busy_while_blocked(&run)), 0, 0);
  } else {
    give_up("there is no such kernel");
  }
}

int main(int argc, char** argv) {
  struct run run = {0};
  int level = getenv("BENCH_THREAD_MULTIPLE") != NULL ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  MPI_Init_thread(&argc, &argv, level, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &run.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &run.ranks);
  if (run.rank == 0) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    MPI_Get_library_version(version, &length);
    printf("library %.*s\nranks %d\n", (int)strcspn(version, ",\n"), version, run.ranks);
  }
  run.scratch = argv[1];
  if (argc > 4) open_probe(argv[1]);
  for (int i = 4; i < argc; ++i) {
    current_case = argv[i];
    run_case(run, atoi(argv[2]), atof(argv[3]));
  }
  MPI_Finalize();
  return 0;
}
