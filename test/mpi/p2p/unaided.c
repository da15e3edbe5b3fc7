// What has completed arrives with no further call, and Weft's help with that runs no user code.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "harness/case.h"

typedef void Sender(const char* data, int bytes);

// The receiver starts once every send is over, or after 2 s, since a send may wait for it. The
// sender then stays outside MPI.
static void check_arrival(Sender* send, int messages, int bytes) {
  static int round;
  char sent[32], received[32];
  snprintf(sent, sizeof sent, "sent-%d", ++round);
  snprintf(received, sizeof received, "received-%d", round);
  context("%d messages of %d bytes", messages, bytes);
  char* data = patterned(bytes, round);
  if (me == 0) {
    for (int i = 0; i < messages; ++i) send(data, bytes);
    announce(sent);
    await(received);
  } else {
    for (int waited = 0; waited < 2000 && access(sent, F_OK) != 0; ++waited) sleep_ms(1);
    for (int i = 0; i < messages; ++i) {
      memset(data, 0, bytes);
      MPI_Recv(data, bytes, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
      CHECK_PATTERN(data, bytes, round);
    }
    announce(received);
  }
  MPI_Barrier(WORLD);
  RELEASE(data);
}

static void standard(const char* data, int bytes) { MPI_Send(data, bytes, MPI_BYTE, 1, 0, WORLD); }
static void buffered(const char* data, int bytes) { MPI_Bsend(data, bytes, MPI_BYTE, 1, 0, WORLD); }

static void waited_for(const char* data, int bytes) {
  MPI_Request request;
  MPI_Isend(data, bytes, MPI_BYTE, 1, 0, WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void freed(const char* data, int bytes) {
  MPI_Request request;
  MPI_Isend(data, bytes, MPI_BYTE, 1, 0, WORLD, &request);
  MPI_Request_free(&request);
}

CASE(completed_sends_arrive_unaided, "3.5", RANKS(2), PROMISE) {
  check_arrival(standard, 1, 8);
  check_arrival(standard, 3000, 8);
  check_arrival(waited_for, 2000, 1000);
  check_arrival(standard, 30, 65536);
}

CASE(buffered_and_freed_sends_arrive_unaided, "3.6", RANKS(2), PROMISE) {
  int room = 4 * (LARGE + MPI_BSEND_OVERHEAD);
  void* buffer = blank(room);
  MPI_Barrier(WORLD);
  MPI_Buffer_attach(buffer, room);
  check_arrival(buffered, 4, LARGE);
  check_arrival(freed, 4, LARGE);
  MPI_Buffer_detach(&buffer, &room);
  RELEASE(buffer);
}

CASE(cancel_of_a_received_send_needs_no_receiver, "3.8.4", RANKS(2), PROMISE) {
  MPI_Barrier(WORLD);
  if (me == 0) {
    int value = 5, cancelled = -1;
    MPI_Request request;
    MPI_Status status;
    MPI_Issend(&value, 1, MPI_INT, 1, 0, WORLD, &request);
    send_int(6, 1, 1, WORLD);
    await("received");
    sleep_ms(300);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK_EQ(cancelled, 0);
    announce("over");
  } else {
    CHECK_EQ(receive_int(0, 0, WORLD), 5);
    CHECK_EQ(receive_int(0, 1, WORLD), 6);
    announce("received");
    await("over");
  }
}

static pthread_t main_thread;
static atomic_int calls, calls_elsewhere;

static void note_call(void) {
  ++calls;
  calls_elsewhere += !pthread_equal(pthread_self(), main_thread);
}

static void add(void* in, void* inout, int* count, MPI_Datatype* type) {
  (void)type;
  note_call();
  for (int i = 0; i < *count; ++i) ((int*)inout)[i] += ((int*)in)[i];
}

static int convert(void* memory, MPI_Datatype type, int count, void* file, MPI_Offset position,
                   void* state) {
  (void)type, (void)state;
  note_call();
  memcpy(file, (int*)memory + position, sizeof(int) * count);
  return MPI_SUCCESS;
}

static int extent_of(MPI_Datatype type, MPI_Aint* extent, void* state) {
  (void)type, (void)state;
  note_call();
  *extent = sizeof(int);
  return MPI_SUCCESS;
}

// A created window may give the library a thread of its own. Each rank starts late in turn.
CASE(callbacks_stay_on_the_only_thread, "11.6", RANKS(2), PROMISE) {
  int cell = 0, one = 1, sum = 0;
  MPI_Win win;
  MPI_Op op;
  MPI_File file;
  MPI_Request requests[2];
  main_thread = pthread_self();
  MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, WORLD, &win);
  MPI_Op_create(add, 1, &op);
  MPI_Register_datarep("counted", MPI_CONVERSION_FN_NULL, convert, extent_of, NULL);
  MPI_File_open(WORLD, "converted", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "counted", MPI_INFO_NULL);
  for (int late = 0; late < ranks; ++late) {
    sleep_ms(me == late ? 30 : 0);
    MPI_Iallreduce(&one, &sum, 1, MPI_INT, op, WORLD, &requests[0]);
    MPI_File_iwrite_at_all(file, me, &one, 1, MPI_INT, &requests[1]);
    sleep_ms(100);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK_EQ(sum, ranks);
  }
  CHECK(calls > 0);
  CHECK_EQ(calls_elsewhere, 0);
  MPI_File_close(&file);
  MPI_Op_free(&op);
  MPI_Win_free(&win);
}
