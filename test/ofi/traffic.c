// traffic SCENARIO: rank 0 sends to rank 1, which checks what it gets. Ranks meet through files in
// the current folder, so that the only other messages are those of MPI_Finalize.

#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define CHECK(condition) ((condition) ? (void)0 : give_up(__LINE__, #condition))

enum { MESSAGES = 100, LONG = 100000, MANY = 3000 };

static int rank;
static int values[MANY];
static MPI_Request requests[MANY];

static void give_up(int line, const char* what) {
  fprintf(stderr, "line %d: %s is false\n", line, what);
  MPI_Abort(WORLD, 1);
}

static void announce(const char* event) { close(creat(event, 0600)); }

static void await(const char* event) {
  while (access(event, F_OK) != 0) usleep(1000);
}

static void send_numbers(int count) {
  for (int i = 0; i < count; ++i) MPI_Send(&i, 1, MPI_INT, 1, i % 7, WORLD);
}

static void receive_numbers(int source) {
  for (int i = 0; i < MESSAGES; ++i) {
    MPI_Irecv(&values[i], 1, MPI_INT, source, i % 2 ? i % 7 : MPI_ANY_TAG, WORLD, &requests[i]);
  }
  MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
  for (int i = 0; i < MESSAGES; ++i) CHECK(values[i] == i);
}

static void named(void) { rank == 0 ? send_numbers(MESSAGES) : receive_numbers(0); }
static void wildcard(void) { rank == 0 ? send_numbers(MESSAGES) : receive_numbers(MPI_ANY_SOURCE); }

static void probed(void) {
  if (rank == 0) return send_numbers(MESSAGES);
  for (int i = 0, found = 0; i < MESSAGES; i += found) {
    MPI_Message message;
    MPI_Status status;
    int count = -1;
    MPI_Improbe(0, MPI_ANY_TAG, WORLD, &found, &message, &status);
    CHECK(found || message == MPI_MESSAGE_NULL);
    if (!found) continue;
    MPI_Get_count(&status, MPI_INT, &count);
    CHECK(status.MPI_SOURCE == 0 && status.MPI_TAG == i % 7 && count == 1);
    MPI_Mrecv(values, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    CHECK(values[0] == i);
  }
}

// A receive from any source holds back only those that could take its message, while it waits.
static void behind_wildcard(int cancel) {
  if (rank == 0) {
    await("posted");
    return send_numbers(MESSAGES);
  }
  MPI_Request listener;
  MPI_Irecv(&values[MESSAGES], 1, MPI_INT, MPI_ANY_SOURCE, cancel ? MPI_ANY_TAG : 9, WORLD,
            &listener);
  for (int i = 0; i < MESSAGES; ++i)
    MPI_Irecv(&values[i], 1, MPI_INT, 0, i % 7, WORLD, &requests[i]);
  int done = 0;
  if (cancel) MPI_Cancel(&listener);
  MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
  announce("posted");
  MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
  for (int i = 0; i < MESSAGES; ++i) CHECK(values[i] == i);
  if (!cancel) MPI_Cancel(&listener);
  MPI_Wait(&listener, MPI_STATUS_IGNORE);
}

static void beside_listener(void) { behind_wildcard(0); }
static void after_wildcard(void) { behind_wildcard(1); }

static void check_long(const int* numbers, int seed) {
  for (int i = 0; i < LONG; ++i) CHECK(numbers[i] == seed + i);
}

static void long_messages(void) {
  static int numbers[LONG];
  for (int seed = 0; seed < 10; ++seed) {
    if (rank == 0) {
      for (int i = 0; i < LONG; ++i) numbers[i] = seed + i;
      MPI_Send(numbers, LONG, MPI_INT, 1, 0, WORLD);
    } else {
      MPI_Recv(numbers, LONG, MPI_INT, seed % 2 ? 0 : MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
      check_long(numbers, seed);
    }
  }
}

// Lengths on both sides of those that opx sends eagerly in several packets.
static void middling(void) {
  static char bytes[20000];
  const int lengths[] = {4096, 4113, 9000, 16384, 16385};
  for (int i = 0; i < 5; ++i) {
    if (rank == 0) {
      memset(bytes, 'a' + i, sizeof bytes);
      MPI_Send(bytes, lengths[i], MPI_CHAR, 1, 0, WORLD);
    } else {
      MPI_Recv(bytes, sizeof bytes, MPI_CHAR, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
      CHECK(bytes[0] == 'a' + i && bytes[lengths[i] - 1] == 'a' + i && bytes[lengths[i]] == 0);
    }
  }
}

static long peak_kib(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

// 48 MiB with gaps on the sender's side, the receiver's or both, from a named source or any.
static void gaps(void) {
  enum { RUN = 1000, RUNS = 12 << 10, STRIDE = RUN + 1 };
  static int numbers[RUNS * STRIDE];
  MPI_Datatype strided;
  MPI_Type_vector(RUNS, RUN, STRIDE, MPI_INT, &strided);
  MPI_Type_commit(&strided);
  memset(numbers, 0xff, sizeof numbers);
  MPI_Barrier(WORLD);
  const long before = peak_kib();
  for (int round = 0; round < 6; ++round) {
    const int has_gaps = round % 3 != rank;
    const int stride = has_gaps ? STRIDE : RUN;
    const int count = has_gaps ? 1 : RUNS * RUN;
    const MPI_Datatype type = has_gaps ? strided : MPI_INT;
    if (rank == 0) {
      for (int i = 0; i < RUNS; ++i)
        numbers[i * stride] = numbers[i * stride + RUN - 1] = round + i;
      MPI_Send(numbers, count, type, 1, 0, WORLD);
      continue;
    }
    MPI_Recv(numbers, count, type, round < 3 ? 0 : MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < RUNS; ++i) {
      CHECK(numbers[i * stride] == round + i && numbers[i * stride + RUN - 1] == round + i);
    }
  }
  CHECK(peak_kib() < before + (24 << 10));
  MPI_Type_free(&strided);
}

// More unmatched large sends than a provider queues must not keep back the one that is wanted.
static void full_queues(void) {
  static int numbers[LONG];
  if (rank == 0) {
    for (int i = 0; i < LONG; ++i) numbers[i] = i;
    for (int i = 0; i < MANY; ++i) {
      MPI_Isend(numbers + i, 20000, MPI_INT, 1, i, WORLD, &requests[i]);
    }
    MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE);
    return;
  }
  for (int i = MANY - 1; i >= 0; --i) {
    MPI_Recv(numbers, 20000, MPI_INT, 0, i, WORLD, MPI_STATUS_IGNORE);
    CHECK(numbers[0] == i && numbers[19999] == i + 19999);
  }
}

static size_t heap_in_use(void) { return mallinfo2().uordblks + mallinfo2().hblkhd; }

static void long_and_unexpected(void) {
  static int numbers[20000];
  size_t early = 0;
  for (int i = 0; i < MANY; ++i) {
    if (i == MESSAGES) early = heap_in_use();
    if (rank == 0) {
      MPI_Ssend(numbers, 20000, MPI_INT, 1, 0, WORLD);
    } else {
      MPI_Probe(0, 0, WORLD, MPI_STATUS_IGNORE);
      MPI_Recv(numbers, 20000, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
  }
  CHECK(heap_in_use() < early + (4 << 20));
}

// Of two synchronous sends with one envelope, the one that is received is the one that ends.
static void twin_sends(void) {
  if (rank == 0) {
    int first_done = 0;
    for (int i = 0; i < 2; ++i) MPI_Issend(&values[i], 1, MPI_INT, 1, 0, WORLD, &requests[i]);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    MPI_Test(&requests[0], &first_done, MPI_STATUS_IGNORE);
    CHECK(!first_done);
    MPI_Barrier(WORLD);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    return;
  }
  MPI_Message messages[2];
  for (int i = 0; i < 2; ++i) MPI_Mprobe(0, 0, WORLD, &messages[i], MPI_STATUS_IGNORE);
  MPI_Mrecv(values, 1, MPI_INT, &messages[1], MPI_STATUS_IGNORE);
  MPI_Barrier(WORLD);
  MPI_Mrecv(values, 1, MPI_INT, &messages[0], MPI_STATUS_IGNORE);
}

// A message that nobody received must not turn up in a later communicator.
static void leftover(void) {
  for (int round = 0; round < 40; ++round) {
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    if (rank == 0) MPI_Send(&round, 1, MPI_INT, 1, 0, comm);
    if (rank == 1 && round > 0) {
      MPI_Recv(values, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
      CHECK(values[0] == round);
    }
    MPI_Barrier(comm);
    MPI_Comm_free(&comm);
  }
}

// Once two ranks are connected, small sends end while their receiver is outside MPI, and
// MPI_Finalize delivers them.
static void receiver_away(void) {
  enum { BUFFERED = 65536 / sizeof(int) };
  static int numbers[BUFFERED];
  MPI_Barrier(WORLD);
  if (rank == 1) await("sent");
  for (int i = 0; i < 1000; ++i) {
    const int count = i % 50 == 0 ? BUFFERED : 25;
    if (rank == 0) {
      numbers[count - 1] = i;
      MPI_Send(numbers, count, MPI_INT, 1, 0, WORLD);
    } else {
      MPI_Recv(numbers, count, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
      CHECK(numbers[count - 1] == i);
    }
  }
  announce("sent");
}

static void handle(int number) {}

static const void* library_of(const void* function) {
  Dl_info found = {0};
  dladdr(function, &found);
  return found.dli_fbase;
}

// A provider leaves none behind. Weft has its own for crashes.
static void handlers(void) {
  for (int number = 1; number < 32; ++number) {
    struct sigaction action;
    sigaction(number, NULL, &action);
    const int own = number == SIGTERM || number == SIGSEGV;
    CHECK(own ? action.sa_handler == handle
              : action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN ||
                    library_of(action.sa_handler) == library_of(dlsym(RTLD_DEFAULT, "PMPI_Init")));
  }
}

int main(int argc, char** argv) {
  signal(SIGTERM, handle);
  signal(SIGSEGV, handle);
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(WORLD, &rank);
  const struct {
    const char* name;
    void (*run)(void);
  } scenarios[] = {{"named", named},
                   {"wildcard", wildcard},
                   {"probed", probed},
                   {"beside-listener", beside_listener},
                   {"after-wildcard", after_wildcard},
                   {"long", long_messages},
                   {"middling", middling},
                   {"gaps", gaps},
                   {"full-queues", full_queues},
                   {"long-unexpected", long_and_unexpected},
                   {"twin-sends", twin_sends},
                   {"receiver-away", receiver_away},
                   {"leftover", leftover}};
  size_t chosen = 0;
  while (strcmp(scenarios[chosen].name, argv[1]) != 0) {
    CHECK(++chosen < sizeof scenarios / sizeof *scenarios);
  }
  scenarios[chosen].run();
  handlers();
  signal(SIGTERM, SIG_DFL);
  MPI_Finalize();
  return 0;
}
