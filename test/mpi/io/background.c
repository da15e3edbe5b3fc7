// Non-blocking independent accesses, and what one open leaves to the next.
#include <stdio.h>

#include "harness/files.h"

enum { PART = 300000, PARTS = 5 };

CASE(file_accesses_go_on_unaided, "14.4.2", RANKS(1, 3), PROMISE) {
  char *out = malloc(PARTS * PART), *in = calloc(PARTS, PART), name[16], last = 0;
  snprintf(name, sizeof name, "data%d", me);
  fill(out, PARTS * PART, me);
  out[PARTS * PART - 1] = 1;
  MPI_File file;
  MPI_File_open(MPI_COMM_SELF, name, NEW_FILE, MPI_INFO_NULL, &file);
  MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
  MPI_File_set_atomicity(file, 1);

  // A lock of the program's own keeps the writes from starting.
  const int descriptor = open(name, O_RDWR);
  CHECK_EQ(fcntl(descriptor, F_SETLK, &(struct flock){.l_type = F_WRLCK}), 0);
  MPI_Request requests[PARTS];
  MPI_Status statuses[PARTS];
  for (int i = 0; i < PARTS; ++i)
    MPI_File_iwrite(file, out + i * PART, PART, MPI_BYTE, requests + i);
  int done = 1;
  MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
  CHECK(!done);
  MPI_Barrier(WORLD);
  CHECK_EQ(fcntl(descriptor, F_SETLK, &(struct flock){.l_type = F_UNLCK}), 0);
  while (pread(descriptor, &last, 1, PARTS * PART - 1) < 1) usleep(1000);
  MPI_Waitall(PARTS, requests, statuses);
  close(descriptor);
  for (int i = 0; i < PARTS; ++i) CHECK_EQ(elements_in(&statuses[i], MPI_BYTE), PART);

  MPI_File_set_atomicity(file, 0);
  for (int i = 0; i < PARTS; ++i) {
    MPI_File_iread_at(file, i * PART + 1, in + i * PART, PART, MPI_BYTE, &requests[i]);
  }
  for (int i = PARTS - 1; i >= 0; --i) MPI_Wait(&requests[i], &statuses[i]);
  CHECK_EQ(elements_in(&statuses[PARTS - 1], MPI_BYTE), PART - 1);
  CHECK_BYTES(in, out + 1, PARTS * PART - 1);

  // Neither a freed request nor one that is completed too late loses its data.
  fill(out, PARTS * PART, me + 9);
  MPI_File_iwrite_at(file, 0, out, PART, MPI_BYTE, &requests[0]);
  MPI_Request_free(&requests[0]);
  MPI_File_iwrite_at(file, PART, out + PART, (PARTS - 1) * PART, MPI_BYTE, &requests[1]);
  MPI_File_close(&file);
  CHECK_FILE(name, out, PARTS * PART);
  MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
  free(out);
  free(in);
}

// Groups of one size and root follow each other, and two files are open at a time.
CASE(file_pointers_start_anew, "14.4.4", RANKS(2, 5)) {
  for (int round = 0; round < 3 * ranks; ++round) {
    MPI_Comm group;
    int size;
    MPI_Comm_split(WORLD, me == round / 2 % (ranks + 1), 0, &group);
    MPI_Comm_size(group, &size);
    MPI_File files[2];
    for (int i = 0; i < 2; ++i) {
      MPI_File_open(group, "/dev/null", MPI_MODE_WRONLY, MPI_INFO_NULL, &files[i]);
      MPI_File_write_shared(files[i], "abc", 2 + i, MPI_CHAR, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(WORLD);
    for (int i = 0; i < 2; ++i) CHECK_EQ(shared_position_in(files[i]), size * (2 + i));
    for (int i = 0; i < 2; ++i) MPI_File_close(&files[(round + i) % 2]);
    MPI_Comm_free(&group);
  }
}
