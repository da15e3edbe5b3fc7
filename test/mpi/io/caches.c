// What one rank does to a file, the others see, although they have looked before. On NFS each host
// keeps names, sizes and data; test/cluster runs these cases there with neighbours on two hosts.
#include <stdio.h>

#include "harness/files.h"

static MPI_File open_alone(const char* name, int mode) {
  MPI_File file = MPI_FILE_NULL;
  CHECK_CLASS(MPI_File_open(MPI_COMM_SELF, name, mode, MPI_INFO_NULL, &file), MPI_SUCCESS);
  MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
  return file;
}

static void put_char(MPI_File file, MPI_Offset offset, char value) {
  MPI_File_write_at(file, offset, &value, 1, MPI_CHAR, MPI_STATUS_IGNORE);
}

static char char_at(MPI_File file, MPI_Offset offset) {
  char value = '?';
  MPI_File_read_at(file, offset, &value, 1, MPI_CHAR, MPI_STATUS_IGNORE);
  return value;
}

static MPI_Offset size_now(MPI_File file) {
  MPI_Offset size = -1;
  MPI_File_get_size(file, &size);
  return size;
}

// Programs look for an old checkpoint first.
static void find_absent(const char* name) {
  context("%s", name);
  CHECK(access(name, F_OK) != 0);
  MPI_Barrier(WORLD);
}

// A server's time stamps may be too coarse to tell two changes apart.
static void let_clock_tick(void) { sleep_ms(20); }

static void make_on(int rank, const char* name, char value) {
  if (me == rank) {
    let_clock_tick();
    MPI_File file = open_alone(name, NEW_FILE);
    put_char(file, 0, value);
    MPI_File_close(&file);
  }
  MPI_Barrier(WORLD);
}

static void check_holds(const char* name, char value) {
  MPI_File file = open_file(name, MPI_MODE_RDONLY);
  CHECK_EQ(char_at(file, 0), value);
  MPI_File_close(&file);
  MPI_Barrier(WORLD);
}

CASE(file_is_created_after_a_vain_look, "14.2.1", RANKS(3)) {
  for (int round = 0; round < 10; ++round) {
    char name[32];
    snprintf(name, sizeof name, "checkpoint.%d", round);
    find_absent(name);
    const int mode = NEW_FILE | (round % 2 ? MPI_MODE_EXCL : 0);
    MPI_File file = open_file(name, mode | MPI_MODE_DELETE_ON_CLOSE);
    MPI_File_close(&file);
    MPI_Barrier(WORLD);
    file = open_file(name, mode);
    put_char(file, me, (char)('a' + me));
    MPI_File_close(&file);
    MPI_Barrier(WORLD);
    CHECK_FILE(name, "abc", 3);
  }
}

CASE(file_names_are_current, "14.2.1", RANKS(2), PROMISE) {
  MPI_File file;
  find_absent("made");
  make_on(1, "made", 'a');
  check_holds("made", 'a');

  find_absent("new/deep/made");
  if (me == 0) let_clock_tick(), mkdir("new", 0700), mkdir("new/deep", 0700);
  make_on(0, "new/deep/made", 'b');
  check_holds("new/deep/made", 'b');

  if (me == 0) let_clock_tick(), CHECK_EQ(symlink("new/deep/target", "latest"), 0);
  MPI_Barrier(WORLD);
  CHECK_CLASS(MPI_File_open(WORLD, "latest", MPI_MODE_RDONLY, MPI_INFO_NULL, &file),
              MPI_ERR_NO_SUCH_FILE);
  make_on(0, "new/deep/target", 'c');
  check_holds("latest", 'c');

  context("a file that has taken another's name");
  check_holds("made", 'a');
  if (me == 0) let_clock_tick(), CHECK_EQ(rename("made", "made.old"), 0);
  make_on(0, "made", 'd');
  check_holds("made", 'd');

  find_absent("doomed");
  make_on(0, "doomed", 'e');
  if (me == 1) CHECK_CLASS(MPI_File_delete("doomed", MPI_INFO_NULL), MPI_SUCCESS);
  MPI_Barrier(WORLD);
  CHECK_CLASS(MPI_File_open(MPI_COMM_SELF, "doomed", MPI_MODE_RDONLY, MPI_INFO_NULL, &file),
              MPI_ERR_NO_SUCH_FILE);
}

CASE(file_size_is_current, "14.6.1", RANKS(2)) {
  MPI_File file = open_file("data", NEW_FILE);
  for (int turn = 0; turn < 6; ++turn) {
    context("turn %d", turn);
    const MPI_Offset end = 1000 * (turn + 1);
    if (me == turn % 2) put_char(file, end - 1, 'x');
    settle(file);
    if (turn < 2) {
      CHECK_EQ(size_now(file), end);
    } else if (turn < 4) {
      MPI_File_seek(file, 0, MPI_SEEK_END);
      CHECK_EQ(position_in(file), end);
    } else {
      MPI_File_seek_shared(file, 0, MPI_SEEK_END);
      CHECK_EQ(shared_position_in(file), end);
    }
    settle(file);
  }

  context("back to the size that rank 0 saw last");
  if (me == 1) put_char(file, 6999, 'y');
  settle(file);
  MPI_File_set_size(file, 6000);
  CHECK_EQ(size_now(file), 6000);
  settle(file);
  CHECK_EQ(char_at(file, 6999), '?');
  settle(file);

  context("appending");
  if (me == 1) put_char(file, 7999, 'z');
  settle(file);
  MPI_File again = open_file("data", MPI_MODE_RDWR | MPI_MODE_APPEND);
  CHECK_EQ(position_in(again), 8000);
  MPI_File_close(&again);
  MPI_File_close(&file);
}

// Where a file system cannot reserve space, it is done by writing the last byte of each block.
CASE(file_preallocation_keeps_data, "14.2.4", RANKS(2), PROMISE) {
  enum { BLOCK = 4096 };
  for (int readable = 0; readable < 2; ++readable) {
    const char* name = readable ? "both" : "written";
    context("%s", name);
    MPI_File file = open_file(name, readable ? NEW_FILE : MPI_MODE_CREATE | MPI_MODE_WRONLY);
    if (me == 1) put_char(file, BLOCK - 1, 'a'), put_char(file, 2 * BLOCK - 1, 'b');
    settle(file);
    MPI_File_preallocate(file, 4 * BLOCK);
    CHECK_EQ(size_now(file), 4 * BLOCK);
    MPI_File_close(&file);
    file = open_file(name, MPI_MODE_RDONLY);
    CHECK_EQ(char_at(file, BLOCK - 1), 'a');
    CHECK_EQ(char_at(file, 2 * BLOCK - 1), 'b');
    MPI_File_close(&file);
  }
}

// Each rank holds the whole page when it writes its own bytes of it. Other libraries refuse to
// sync a file that is open for reading only.
CASE(file_neighbouring_bytes, "14.6.1", RANKS(2), PROMISE) {
  enum { BYTES = 8 };
  for (int apart = 0; apart < 2; ++apart) {
    const char* name = apart ? "opened-apart" : "opened-together";
    context("%s", name);
    store(name, "........", BYTES);
    MPI_File file = apart ? open_alone(name, MPI_MODE_RDWR) : open_file(name, MPI_MODE_RDWR);
    MPI_File reader = open_alone(name, MPI_MODE_RDONLY);
    for (int round = 0; round < 3; ++round) {
      const char first = (char)('A' + BYTES * round);
      char_at(file, 0);
      settle(reader), settle(file);
      for (int at = me; at < BYTES; at += ranks) {
        put_char(file, at, (char)(first + at));
        MPI_Barrier(WORLD);
      }
      settle(file), settle(reader);
      for (int at = 0; at < BYTES; ++at) CHECK_EQ(char_at(reader, at), first + at);
      for (int at = 0; at < BYTES; ++at) CHECK_EQ(char_at(file, at), first + at);
    }
    MPI_File_close(&reader);
    MPI_File_close(&file);
  }
}

CASE(file_atomic_mode_needs_no_sync, "14.6.1", RANKS(2)) {
  MPI_File file = open_file("data", NEW_FILE);
  MPI_File_set_atomicity(file, 1);
  for (int turn = 0; turn < 8; ++turn) {
    context("turn %d", turn);
    if (me == turn % 2) put_char(file, 0, (char)('a' + turn)), put_char(file, turn + 1, 'x');
    MPI_Barrier(WORLD);
    CHECK_EQ(size_now(file), turn + 2);
    CHECK_EQ(char_at(file, 0), 'a' + turn);
    MPI_Barrier(WORLD);
  }
  MPI_File_close(&file);
}
