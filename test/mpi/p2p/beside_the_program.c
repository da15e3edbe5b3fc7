// The progress thread lives in the program's process, with whatever the program has set up there.
#include <signal.h>
#include <sys/mman.h>

#include "harness/case.h"

// Rank 0 makes no call until its receive has been matched.
static void receive_while_away(void* buffer, int bytes) {
  MPI_Request request;
  if (me == 0) {
    MPI_Irecv(buffer, bytes, MPI_BYTE, 1, 0, WORLD, &request);
    announce("posted");
    await("sent");
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_PATTERN(buffer, bytes, 1);
  } else {
    char* data = patterned(bytes, 1);
    await("posted");
    MPI_Ssend(data, bytes, MPI_BYTE, 0, 0, WORLD);
    announce("sent");
    RELEASE(data);
  }
}

static void* guarded_page;

static void lift_guard(int number) {
  (void)number;
  mprotect(guarded_page, 1, PROT_READ | PROT_WRITE);
}

CASE(a_fault_in_a_buffer_reaches_the_programs_handler, "3.7.4", RANKS(2), PROMISE) {
  guarded_page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  signal(SIGSEGV, lift_guard);
  receive_while_away(guarded_page, 100);
}

CASE(a_long_send_to_oneself_is_buffered_behind_a_wildcard, "3.4", RANKS(2), PROMISE) {
  enum { bytes = 16384 };
  char *sent = patterned(bytes, me), *received = blank(bytes);
  MPI_Barrier(WORLD);
  if (me == 1) {
    await("quiet");
    MPI_Send(sent, 8, MPI_BYTE, 0, 0, WORLD);
    announce("sent");
  } else {
    MPI_Request request;
    announce("quiet");
    await("sent");
    MPI_Irecv(received, bytes, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, &request);
    MPI_Send(sent, bytes, MPI_BYTE, 0, 0, WORLD);
    MPI_Status first, second;
    MPI_Wait(&request, &first);
    MPI_Recv(received, bytes, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, &second);
    CHECK_EQ(first.MPI_SOURCE + second.MPI_SOURCE, 1);
  }
  RELEASE(sent);
  RELEASE(received);
}
