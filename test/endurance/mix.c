// mix SEED SECONDS [ABUSE]: random traffic, with every byte checked. Every rank draws the same plan
// for each round. Rank 0 prints "ready", and at the end the rounds and how the ranks grew after the
// first third of the time.
//
// ABUSE is any of: s (a timer's signals interrupt system calls), f (fork and system), t (floating-
// point traps).

#define _GNU_SOURCE
#include <dirent.h>
#include <fenv.h>
#include <malloc.h>
#include <mpi.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { most_messages = 24, gap = 0xA5 };

static int me, ranks;
static uint64_t state;
static long round_number;

static int draw(int bound) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (int)((state >> 33) % bound);
}

// Each power of two up to 2 MiB is about as likely as the next, but the largest are rare.
static int draw_size(void) { return draw(1 << draw(draw(16) == 0 ? 22 : 18)); }

static void require(int condition, const char* what) {
  if (condition) return;
  fprintf(stderr, "rank %d, round %ld: %s\n", me, round_number, what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static unsigned char byte_of(int key, long at) {
  return (unsigned char)((at * 7) + (at >> 8) + (at >> 16) + (key * 31L) + (round_number * 13));
}

// A buffer of `size` bytes `stride` apart, and one more.
static unsigned char* make_room(long size, int stride) {
  unsigned char* buffer = malloc(size * stride + 1);
  require(buffer != NULL, "the test is out of memory");
  return memset(buffer, gap, size * stride + 1);
}

static unsigned char* fill(unsigned char* buffer, long size, int stride, int key) {
  for (long at = 0; at < size; ++at) buffer[at * stride] = byte_of(key, at);
  return buffer;
}

static void check(const unsigned char* buffer, long size, int stride, int key) {
  int wrong = 0;
  for (long at = 0; at < size; ++at) wrong |= buffer[at * stride] ^ byte_of(key, at);
  for (long at = 0; at < size && stride > 1; ++at) wrong |= buffer[at * stride + 1] ^ gap;
  require(!wrong, "a byte is wrong");
}

struct message {
  int from, to, tag, size, out_stride, in_stride, synchronous;
  enum { named, wildcard, probed } manner;
  unsigned char *out, *in;
};

static MPI_Datatype spaced(int stride) {
  MPI_Datatype type;
  MPI_Type_create_resized(MPI_BYTE, 0, stride, &type);
  MPI_Type_commit(&type);
  return type;
}

static struct message draw_message(int number) {
  struct message message = {.from = draw(ranks)};
  message.to = draw(ranks);
  message.size = draw_size();
  message.out_stride = draw(8) == 0 ? 2 : 1;
  message.in_stride = draw(8) == 0 ? 2 : 1;
  message.synchronous = draw(6) == 0;
  message.manner = draw(2) == 0 ? named : draw(3);
  // Messages that share a tag show whether order holds.
  message.tag = message.manner == wildcard ? 2 + number : draw(2);
  return message;
}

static void start_send(struct message* message, int key, MPI_Comm comm, MPI_Request* request) {
  MPI_Datatype type = spaced(message->out_stride);
  message->out = make_room(message->size, message->out_stride);
  fill(message->out, message->size, message->out_stride, key);
  (message->synchronous ? MPI_Issend : MPI_Isend)(message->out, message->size, type, message->to,
                                                  message->tag, comm, request);
  MPI_Type_free(&type);
}

static void start_receive(struct message* message, MPI_Comm comm, MPI_Request* request) {
  MPI_Datatype type = spaced(message->in_stride);
  message->in = make_room(message->size, message->in_stride);
  if (message->manner == probed) {
    MPI_Message found;
    MPI_Mprobe(message->from, message->tag, comm, &found, MPI_STATUS_IGNORE);
    MPI_Imrecv(message->in, message->size, type, &found, request);
  } else {
    MPI_Irecv(message->in, message->size, type,
              message->manner == wildcard ? MPI_ANY_SOURCE : message->from, message->tag, comm,
              request);
  }
  MPI_Type_free(&type);
}

static void messages(MPI_Comm comm) {
  struct message plan[most_messages];
  MPI_Request requests[2 * most_messages];
  const int count = 1 + draw(most_messages);
  int started = 0;
  for (int i = 0; i < count; ++i) {
    plan[i] = draw_message(i);
    if (plan[i].from == me) start_send(&plan[i], i, comm, &requests[started++]);
  }
  for (int i = 0; i < count; ++i)
    if (plan[i].to == me) start_receive(&plan[i], comm, &requests[started++]);
  MPI_Waitall(started, requests, MPI_STATUSES_IGNORE);
  for (int i = 0; i < count; ++i) {
    if (plan[i].to == me) {
      check(plan[i].in, plan[i].size, plan[i].in_stride, i);
      require(plan[i].in[(long)plan[i].size * plan[i].in_stride] == gap, "a buffer has overrun");
    }
    free(plan[i].out);
    free(plan[i].in);
  }
}

static void broadcast(MPI_Comm comm) {
  const int size = draw_size(), root = draw(ranks);
  unsigned char* buffer = make_room(size, 1);
  MPI_Request request;
  if (me == root) fill(buffer, size, 1, root);
  MPI_Ibcast(buffer, size, MPI_BYTE, root, comm, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  check(buffer, size, 1, root);
  free(buffer);
}

static void reduction(MPI_Comm comm) {
  const int count = draw_size() / 8;
  double* values = (double*)make_room(count, sizeof *values);
  for (int i = 0; i < count; ++i) values[i] = i + me;
  MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_SUM, comm);
  for (int i = 0; i < count; ++i)
    require(values[i] == ranks * (i + (ranks - 1) * 0.5), "a sum is wrong");
  free(values);
}

static void transposition(MPI_Comm comm) {
  const long size = draw_size() / ranks;
  unsigned char *out = make_room(size, ranks), *in = make_room(size, ranks);
  for (int rank = 0; rank < ranks; ++rank) fill(out + rank * size, size, 1, me * ranks + rank);
  MPI_Alltoall(out, (int)size, MPI_BYTE, in, (int)size, MPI_BYTE, comm);
  for (int rank = 0; rank < ranks; ++rank) check(in + rank * size, size, 1, rank * ranks + me);
  free(out);
  free(in);
}

static void one_sided(MPI_Comm comm) {
  const int size = draw_size();
  unsigned char *out = fill(make_room(size, 1), size, 1, me), *in = make_room(size, 1);
  MPI_Win win;
  MPI_Win_create(in, size, 1, MPI_INFO_NULL, comm, &win);
  MPI_Win_fence(0, win);
  MPI_Put(out, size, MPI_BYTE, (me + 1) % ranks, 0, size, MPI_BYTE, win);
  MPI_Win_fence(0, win);
  MPI_Win_free(&win);
  check(in, size, 1, (me + ranks - 1) % ranks);
  free(out);
  free(in);
}

static void start_children(void) {
  const pid_t child = fork();
  if (child == 0) exit(0);
  while (waitpid(child, NULL, 0) != child) {
  }
  require(system("exit 0") == 0, "system has failed");
}

enum { resident_kib, heap_kib, descriptors, gauges };

static void read_gauges(long values[gauges]) {
  FILE* file = fopen("/proc/self/statm", "r");
  require(file != NULL && fscanf(file, "%*d %ld", &values[resident_kib]) == 1, "no /proc");
  fclose(file);
  values[resident_kib] *= sysconf(_SC_PAGESIZE) / 1024;
  values[heap_kib] = (long)(mallinfo2().uordblks + mallinfo2().hblkhd) / 1024;
  DIR* folder = opendir("/proc/self/fd");
  for (values[descriptors] = 0; readdir(folder) != NULL;) ++values[descriptors];
  closedir(folder);
}

static void ignore(int signal) { (void)signal; }

// Returns the share of the time that has passed, which is the same on every rank.
static double play_round(MPI_Comm* comm, const char* abuse, double share) {
  static void (*const collectives[])(MPI_Comm) = {broadcast, reduction, transposition};
  messages(*comm);
  collectives[draw(3)](*comm);
  // Even the shortest run has a window, and with it Weft's thread.
  if (draw(40) == 0 || round_number == 0) one_sided(*comm);
  if (draw(20) == 0 && strchr(abuse, 'f') != NULL) start_children();
  if (draw(10) == 0) {
    MPI_Comm old = *comm;
    MPI_Comm_dup(old, comm);
    MPI_Comm_free(&old);
  }
  // No rank's next messages can meet this round's wildcards.
  MPI_Allreduce(MPI_IN_PLACE, &share, 1, MPI_DOUBLE, MPI_MAX, *comm);
  ++round_number;
  return share;
}

int main(int argc, char** argv) {
  const char* abuse = argc > 3 ? argv[3] : "";
  const double seconds = atof(argv[2]);
  state = atol(argv[1]);
  if (strchr(abuse, 't') != NULL) feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  if (strchr(abuse, 's') != NULL) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
  }
  MPI_Comm comm;
  MPI_Init(&argc, &argv);
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_rank(comm, &me);
  MPI_Comm_size(comm, &ranks);
  if (me == 0) puts("ready");

  long early[gauges], growth[gauges];
  const double start = MPI_Wtime();
  while (play_round(&comm, abuse, (MPI_Wtime() - start) / seconds) < 1.0 / 3) {
  }
  read_gauges(early);
  while (play_round(&comm, abuse, (MPI_Wtime() - start) / seconds) < 1) {
  }
  read_gauges(growth);
  for (int i = 0; i < gauges; ++i) growth[i] -= early[i];
  MPI_Allreduce(MPI_IN_PLACE, growth, gauges, MPI_LONG, MPI_MAX, comm);
  if (me == 0) {
    printf("rounds %ld resident %ld heap %ld descriptors %ld\n", round_number, growth[resident_kib],
           growth[heap_kib], growth[descriptors]);
  }
  MPI_Comm_free(&comm);
  return MPI_Finalize();
}
