// stuck SCENE: waits that never end, and waits that only look as if they might not.

#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

// Longer than it takes to find a deadlock.
enum { long_while = 4 };

static int me, ranks, value;
static char large[1 << 20];

static int receive(int source, int tag) {
  return MPI_Recv(&value, 1, MPI_INT, source, tag, WORLD, MPI_STATUS_IGNORE);  // the receive
}
static void send(int destination, int tag) {
  MPI_Send(&value, 1, MPI_INT, destination, tag, WORLD);
}

// Deadlocks

static void wrong_tags(void) {
  send(1 - me, 10 + me);
  receive(1 - me, 7);
}

static void ring(void) { receive((me + ranks - 1) % ranks, me == 4 ? 8 : 7); }

static void both_send(void) { MPI_Send(large, sizeof large, MPI_BYTE, 1 - me, 3, WORLD); }

static void other_communicator(void) {
  MPI_Comm reversed;
  MPI_Request requests[2];
  int index;
  MPI_Comm_split(WORLD, 0, -me, &reversed);
  MPI_Comm_set_name(reversed, "back\nwards");
  if (me == 0) MPI_Probe(0, MPI_ANY_TAG, reversed, MPI_STATUS_IGNORE);
  MPI_Irecv(&value, 1, MPI_INT, 0, 1, WORLD, &requests[0]);
  MPI_Irecv(large, 1, MPI_INT, MPI_ANY_SOURCE, 2, WORLD, &requests[1]);
  MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
}

static void different_calls(void) {
  int sum;
  if (me == 0) MPI_Reduce(&value, &sum, 1, MPI_INT, MPI_SUM, 0, WORLD);
  MPI_Bcast(&value, 1, MPI_INT, 0, WORLD);
}

static void different_roots(void) { MPI_Bcast(&value, 1, MPI_INT, 1 - me, WORLD); }

static void different_order(void) {
  MPI_Comm copy;
  MPI_Comm_dup(WORLD, &copy);
  MPI_Barrier(me == 0 ? WORLD : copy);
}

// By then the ranks meet in shared memory.
static void many_barriers(void) {
  for (int i = 0; i < 600; ++i) MPI_Barrier(WORLD);
}

static void different_order_later(void) {
  MPI_Comm copy;
  MPI_Comm_dup(WORLD, &copy);
  many_barriers();
  MPI_Barrier(me == 0 ? WORLD : copy);
}

static void unreceived(void) {
  if (me == 0) MPI_Ssend(&value, 1, MPI_INT, 1, 4, WORLD);
}

static void* receive_in_thread(void* unused) {
  receive(1 - me, 8);
  return unused;
}

static void threads_blocked(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, receive_in_thread, NULL);
  receive(1 - me, 9);
}

static void ignore(int signal) { (void)signal; }

static void with_window_and_timer(void) {
  MPI_Win win;
  MPI_Win_create(large, 8, 1, MPI_INFO_NULL, WORLD, &win);
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL);
  receive(1 - me, 7);
}

static void crossed_locks(void) {
  MPI_Win win;
  MPI_Win_create(large, 8, 1, MPI_INFO_NULL, WORLD, &win);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, me, 0, win);
  MPI_Barrier(WORLD);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1 - me, 0, win);
}

// No deadlocks

static void sleeper(void) {
  if (me == 0) return (void)receive(MPI_ANY_SOURCE, 0);
  if (me != ranks - 1) return;
  sleep(long_while);
  send(0, 0);
}

static void poller(void) {
  if (me == 0) return (void)receive(1, 0);
  int found = 0;
  for (const double start = MPI_Wtime(); MPI_Wtime() < start + long_while; usleep(1000))
    MPI_Iprobe(0, 0, WORLD, &found, MPI_STATUS_IGNORE);
  send(0, 0);
}

static void* send_late(void* unused) {
  sleep(long_while);
  send(0, 0);
  return unused;
}

// Every other rank has finished, and the message comes from a thread of this one.
static void threads_late(void) {
  if (me != 0) return;
  pthread_t thread;
  pthread_create(&thread, NULL, send_late, NULL);
  receive(MPI_ANY_SOURCE, 0);
  pthread_join(thread, NULL);
}

static void* wait_until_cancelled(void* request) {
  MPI_Status status;
  MPI_Wait(request, &status);
  MPI_Test_cancelled(&status, &value);
  return NULL;
}

// The sender has finished, and another thread ends the wait.
static void threads_cancel(void) {
  if (me != 0) return;
  pthread_t thread;
  MPI_Request request, copy;
  MPI_Irecv(large, 1, MPI_INT, 1, 0, WORLD, &request);
  copy = request;
  pthread_create(&thread, NULL, wait_until_cancelled, &copy);
  sleep(long_while);
  MPI_Cancel(&request);
  pthread_join(thread, NULL);
  if (!value) exit(3);
}

static void slow_sum(void* in, void* inout, int* count, MPI_Datatype* type) {
  sleep(long_while);
  *(int*)inout += *(int*)in;
}

// The window gives Weft a thread, which is awake when the operands arrive.
static void slow_callback(void) {
  int one = 1, sum = 0;
  MPI_Win win;
  MPI_Op op;
  MPI_Request request;
  MPI_Win_create(&value, sizeof value, 1, MPI_INFO_NULL, WORLD, &win);
  MPI_Op_create(slow_sum, 1, &op);
  MPI_Iallreduce(&one, &sum, 1, MPI_INT, op, WORLD, &request);
  usleep(200000);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Win_free(&win);
  if (sum != ranks) exit(3);
}

// The same thread is in the middle of a write, which the test has made slow.
static void slow_write(void) {
  MPI_Win win;
  MPI_File file;
  MPI_Request request;
  MPI_Win_create(&value, sizeof value, 1, MPI_INFO_NULL, WORLD, &win);
  MPI_File_open(WORLD, "slow", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  MPI_File_iwrite_at_all(file, me, large, 1, MPI_BYTE, &request);
  usleep(200000);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  MPI_Win_free(&win);
}

// One message to a posted receive, and one to a wildcard, over a link made slow.
static void slow_link(void) {
  large[sizeof large - 1] = me == 0 ? 7 : 0;
  MPI_Barrier(WORLD);
  for (int i = 0; i < 2; ++i) {
    if (me == 0) MPI_Send(large, sizeof large, MPI_BYTE, 1, 0, WORLD);
    if (me == 1)
      MPI_Recv(large, sizeof large, MPI_BYTE, i ? MPI_ANY_SOURCE : 0, 0, WORLD, MPI_STATUS_IGNORE);
  }
  if (large[sizeof large - 1] != 7) exit(3);
}

// Over such a link, between two ranks whose signals to rank 0 take other connections.
static void slow_get(void) {
  MPI_Win window;
  MPI_Request request;
  large[sizeof large - 1] = me == 2 ? 7 : 0;
  MPI_Win_create(large, me == 2 ? sizeof large : 0, 1, MPI_INFO_NULL, WORLD, &window);
  if (me == 1) {
    MPI_Win_lock_all(0, window);
    MPI_Rget(large, sizeof large, MPI_BYTE, 2, 0, sizeof large, MPI_BYTE, window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (large[sizeof large - 1] != 7) exit(3);
    MPI_Win_unlock_all(window);
  }
  MPI_Win_free(&window);
}

// The provider refuses the message's pieces while the file `choked` exists. Signals to rank 0 pass.
static void choked(void) {
  if (me == 0 && system("touch choked; (sleep 4; rm choked) &") != 0) exit(3);
  MPI_Barrier(WORLD);
  if (me == 1) MPI_Send(large, sizeof large, MPI_BYTE, 2, 0, WORLD);
  if (me == 2) MPI_Recv(large, sizeof large, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
}

static void acceptor(void) {
  char port[MPI_MAX_PORT_NAME];
  MPI_Info info;
  MPI_Comm client;
  MPI_Info_create(&info);
  MPI_Info_set(info, "timeout", "4");
  MPI_Info_set(info, "ip_address", "127.0.0.1");
  if (me == 0) MPI_Open_port(info, port);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  if (MPI_Comm_accept(port, info, 0, WORLD, &client) == MPI_SUCCESS) exit(3);
}

// Each rank in turn is stalled for long enough to say so.
static void relay(void) {
  for (int turn = 0; turn < 3; ++turn) {
    if (turn % 2 == me) {
      usleep(1700000);
      send(1 - me, 0);
    } else {
      receive(1 - me, 0);
    }
  }
}

// Rank 1 finishes, and rank 0 has receives from it that it does not block on.
static void unawaited(void) {
  if (me == 2) {
    sleep(long_while);
    send(0, 0);
  }
  if (me != 0) return;
  MPI_Request requests[2], freed;
  MPI_Status status;
  int index = 0, flag = 0;
  MPI_Irecv(large, 1, MPI_INT, 1, 0, WORLD, &requests[0]);
  MPI_Irecv(&value, 1, MPI_INT, 2, 0, WORLD, &requests[1]);
  MPI_Irecv(large + 8, 1, MPI_INT, 1, 1, WORLD, &freed);
  MPI_Request_free(&freed);
  MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
  MPI_Test(&requests[0], &flag, MPI_STATUS_IGNORE);
  if (index != 1 || flag) exit(3);
  MPI_Cancel(&requests[0]);
  MPI_Wait(&requests[0], &status);
  MPI_Test_cancelled(&status, &flag);
  if (!flag) exit(4);
}

static int send_at_finalize(MPI_Comm comm, int key, void* attribute, void* state) {
  (void)comm, (void)key, (void)attribute, (void)state;
  sleep(1);
  send(0, 0);
  return MPI_SUCCESS;
}

static void from_callback(void) {
  int key;
  if (me == 0) return (void)receive(1, 0);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, send_at_finalize, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

// Calls whose senders have finished. Each prints "CALL SECONDS ERROR".

static double began;

static void show(const char* call, int code) {
  char sentence[MPI_MAX_ERROR_STRING];
  int length;
  MPI_Error_string(code, sentence, &length);
  printf("%s %.2f %s\n", call, MPI_Wtime() - began, sentence);
  began = MPI_Wtime();
}

static void hopeless(void) {
  if (me == 1) send(0, 5);
  if (me != 0) return;
  MPI_Request requests[2];
  MPI_Message message;
  int index;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  began = MPI_Wtime();
  show("recv", receive(1, 6));
  show("wildcard", receive(MPI_ANY_SOURCE, 6));
  show("probe", MPI_Probe(2, 5, WORLD, MPI_STATUS_IGNORE));
  show("mprobe", MPI_Mprobe(1, 6, WORLD, &message, MPI_STATUS_IGNORE));
  MPI_Irecv(&value, 1, MPI_INT, 1, 6, WORLD, &requests[0]);
  MPI_Recv_init(large, 1, MPI_INT, 2, 6, WORLD, &requests[1]);
  MPI_Start(&requests[1]);
  show("waitany", MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE));
  show("wait", MPI_Wait(&requests[1], MPI_STATUS_IGNORE));
  MPI_Request_free(&requests[1]);
  show("barrier", MPI_Barrier(WORLD));
  MPI_Ibcast(&value, 1, MPI_INT, 1, WORLD, &requests[0]);
  show("ibcast", MPI_Wait(&requests[0], MPI_STATUS_IGNORE));
  if (receive(1, 5) != MPI_SUCCESS) exit(3);
}

static void hopeless_later(void) {
  many_barriers();
  hopeless();
}

// For --stats: rank 0 sends 3 MiB to rank 2 and 4 bytes to rank 1, which waits a second for them.
static void traffic(void) {
  for (int i = 0; i < 3; ++i) {
    if (me == 0) MPI_Send(large, sizeof large, MPI_BYTE, 2, 0, WORLD);
    if (me == 2) MPI_Recv(large, sizeof large, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
  }
  if (me == 1) receive(0, 0);
  if (me != 0) return;
  sleep(1);
  send(1, 0);
}

// Scenes with sessions alone, in which ranks 0 and 2 exit early.

static int play_in_session(const char* scene) {
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Comm_rank(comm, &me);
  const int ends = strcmp(scene, "session_sleeper") == 0;
  if (me == 0 && !ends) MPI_Send(&value, 1, MPI_INT, 1, 5, comm);
  if (me == 2) sleep(2);  // The others have stalled by then, under an earlier roster.
  if (me == 3 && !ends) MPI_Send(&value, 1, MPI_INT, 2, 6, comm);
  if (me == 3 && ends) {
    sleep(1 + long_while);
    MPI_Send(&value, 1, MPI_INT, 1, 7, comm);
  } else if (me % 2 == 1) {
    MPI_Recv(&value, 1, MPI_INT, 4 - me, 7, comm, MPI_STATUS_IGNORE);
  }
  MPI_Group_free(&group);
  MPI_Comm_free(&comm);
  return MPI_Session_finalize(&session);
}

#define SCENE(name) \
  { #name, name }
static const struct {
  const char* name;
  void (*play)(void);
} scenes[] = {SCENE(wrong_tags),      SCENE(ring),
              SCENE(both_send),       SCENE(other_communicator),
              SCENE(different_calls), SCENE(different_roots),
              SCENE(different_order), SCENE(unreceived),
              SCENE(threads_blocked), SCENE(with_window_and_timer),
              SCENE(crossed_locks),   SCENE(sleeper),
              SCENE(poller),          SCENE(threads_late),
              SCENE(threads_cancel),  SCENE(slow_callback),
              SCENE(slow_write),      SCENE(slow_link),
              SCENE(slow_get),        SCENE(acceptor),
              SCENE(relay),           SCENE(unawaited),
              SCENE(from_callback),   SCENE(hopeless),
              SCENE(traffic),         SCENE(different_order_later),
              SCENE(hopeless_later),  SCENE(choked)};

int main(int argc, char** argv) {
  if (strncmp(argv[1], "session", 7) == 0) return play_in_session(argv[1]);
  int level = strncmp(argv[1], "threads", 7) == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  MPI_Init_thread(&argc, &argv, level, &level);
  MPI_Comm_rank(WORLD, &me);
  MPI_Comm_size(WORLD, &ranks);
  size_t scene = 0;
  while (strcmp(scenes[scene].name, argv[1]) != 0) {
    if (++scene == sizeof scenes / sizeof *scenes) return 98;
  }
  scenes[scene].play();
  MPI_Finalize();
  return 0;
}
