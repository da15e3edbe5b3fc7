// The progress thread is asleep on its work while MPI_Finalize says goodbye to a PMI launcher,
// which gets the time to hang up.

#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

ssize_t send(int socket, const void* bytes, size_t size, int flags) {
  const char goodbye[] = "cmd=finalize";
  const ssize_t sent = sendto(socket, bytes, size, flags, NULL, 0);
  if (size >= strlen(goodbye) && memcmp(bytes, goodbye, strlen(goodbye)) == 0) {
    puts("goodbye");
    usleep(100000);
  }
  return sent;
}

int main(void) {
  static int cell;
  MPI_Request request;
  MPI_Init(NULL, NULL);
  MPI_Irecv(&cell, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
  usleep(150000);
  return MPI_Finalize();
}
