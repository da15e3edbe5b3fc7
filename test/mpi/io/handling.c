// Opening, closing, sizes, hints and consistency.
#include <dirent.h>
#include <pthread.h>

#include "harness/files.h"

static MPI_Offset size_of_file(MPI_File file) {
  MPI_Offset size = -1;
  MPI_File_get_size(file, &size);
  return size;
}

CASE(file_modes, "14.2.1", RANKS(1, 3)) {
  MPI_Comm comm = duplicate(WORLD);
  MPI_File file;
  MPI_Group group, world;
  int mode = 0, likeness = 0;
  const int wanted = MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_WRONLY | MPI_MODE_UNIQUE_OPEN;
  CHECK_CLASS(MPI_File_open(comm, "data", wanted, MPI_INFO_NULL, &file), MPI_SUCCESS);
  MPI_Comm_free(&comm);
  MPI_File_get_amode(file, &mode);
  CHECK_EQ(mode, wanted);
  MPI_File_get_group(file, &group);
  MPI_Comm_group(WORLD, &world);
  MPI_Group_compare(group, world, &likeness);
  CHECK_EQ(likeness, MPI_IDENT);
  MPI_Group_free(&group);
  MPI_Group_free(&world);
  MPI_File_write_ordered(file, "abc" + me, 1, MPI_CHAR, MPI_STATUS_IGNORE);
  MPI_File_close(&file);

  // Creating a file that exists does not empty it.
  file = open_file("data", NEW_FILE | MPI_MODE_APPEND);
  CHECK_EQ(position_in(file), ranks);
  CHECK_EQ(shared_position_in(file), ranks);
  MPI_Barrier(WORLD);
  MPI_File_write_ordered(file, "def" + me, 1, MPI_CHAR, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  MPI_Barrier(WORLD);
  CHECK_FILE("data", ranks == 1 ? "ad" : "abcdef", 2 * ranks);

  MPI_Barrier(WORLD);
  if (me == 0) CHECK_CLASS(MPI_File_delete("data", MPI_INFO_NULL), MPI_SUCCESS);
  MPI_Barrier(WORLD);
  // On another host, a plain open may still find the name in an NFS client's cache.
  if (me == 0) CHECK(open("data", O_RDONLY) < 0);
  CHECK_CLASS(MPI_File_open(MPI_COMM_SELF, "data", MPI_MODE_RDONLY, MPI_INFO_NULL, &file),
              MPI_ERR_NO_SUCH_FILE);
}

CASE(file_sequential, "14.3", RANKS(3)) {
  MPI_File file = open_file("data", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL);
  if (me == 2) MPI_File_write_shared(file, "head:", 5, MPI_CHAR, MPI_STATUS_IGNORE);
  MPI_Barrier(WORLD);
  MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_CHAR, MPI_CHAR, "native", MPI_INFO_NULL);
  MPI_File_write_ordered(file, "abc" + me, me, MPI_CHAR, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  MPI_Barrier(WORLD);
  CHECK_FILE("data", "head:bc", 8);
}

static int entries_in(const char* name) {
  int entries = -2;
  DIR* folder = opendir(name);
  while (readdir(folder) != NULL) ++entries;
  closedir(folder);
  return entries;
}

CASE(file_leaves_nothing_behind, "14.2.2", RANKS(3), PROMISE) {
  mkdir("folder", 0700);
  MPI_File file = open_file("folder/data", NEW_FILE | MPI_MODE_DELETE_ON_CLOSE);
  MPI_File_set_atomicity(file, 1);
  MPI_File_write_shared(file, &me, 1, MPI_INT, MPI_STATUS_IGNORE);
  CHECK_EQ(entries_in("folder"), 1);
  CHECK_EQ(chdir("folder"), 0);  // The name that was given now means another file.
  MPI_File_close(&file);
  CHECK_EQ(chdir(".."), 0);
  CHECK_EQ(entries_in("folder"), 0);
}

CASE(file_names_with_colons, "14.2.1", RANKS(2), PROMISE) {
  const char* names[][2] = {{"run:12:00", "run:12:00"},
                            {"ufs:plain", "plain"},
                            {"nfs:locked", "locked"},
                            {"ufs:ufs:twice", "ufs:twice"},
                            {"./ufs:kept", "ufs:kept"}};
  for (int i = 0; i < LENGTH(names); ++i) {
    context("%s", names[i][0]);
    MPI_File file = open_file(names[i][0], NEW_FILE);
    view_in_turns(file, 1, MPI_CHAR, "native");
    MPI_File_write_all(file, me == 0 ? "ac" : "bd", 2, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    CHECK_FILE(names[i][1], "abcd", 4);
    MPI_Barrier(WORLD);
    if (me == 0) CHECK_CLASS(MPI_File_delete(names[i][0], MPI_INFO_NULL), MPI_SUCCESS);
  }
}

CASE(file_sizes, "14.2.4", RANKS(1, 3)) {
  store("data", "abcdefgh", 8);
  MPI_File file = open_file("data", MPI_MODE_RDWR);
  MPI_File_seek(file, 6, MPI_SEEK_SET);
  MPI_File_set_size(file, 3);
  CHECK_EQ(size_of_file(file), 3);
  CHECK_EQ(position_in(file), 6);
  MPI_Barrier(WORLD);
  MPI_File_preallocate(file, 100000);
  MPI_File_preallocate(file, 10);
  MPI_File_preallocate(file, 0);
  CHECK_EQ(size_of_file(file), 100000);
  MPI_Barrier(WORLD);
  MPI_File_set_size(file, 3);
  MPI_File_close(&file);
  CHECK_FILE("data", "abc", 3);
}

CASE(file_hints, "14.2.8", RANKS(3), PROMISE) {
  MPI_Info info = info_with("file_perm", "0640");
  MPI_Info_set(info, "cb_buffer_size", "4096");
  MPI_Info_set(info, "cb_nodes", "99");
  MPI_Info_set(info, "no_such_hint", "1");
  MPI_File file;
  struct stat status;
  umask(022);
  CHECK_CLASS(MPI_File_open(WORLD, "data", NEW_FILE, info, &file), MPI_SUCCESS);
  MPI_Info_free(&info);
  CHECK_EQ(stat("data", &status), 0);
  CHECK_EQ(status.st_mode & 0777, 0640);
  set_hint(file, "cb_buffer_size", "-5");
  set_hint(file, "romio_cb_read", me == 0 ? "disable" : "enable");
  MPI_File_get_info(file, &info);
  CHECK_INFO(info, "filename", "data");
  CHECK_INFO(info, "cb_buffer_size", "4096");
  CHECK_INFO(info, "cb_nodes", "3");
  CHECK_INFO(info, "romio_cb_read", "disable");
  CHECK_INFO(info, "romio_cb_write", "automatic");
  CHECK_INFO(info, "no_such_hint", NULL);
  MPI_Info_free(&info);
  MPI_File_close(&file);
}

// All write the same scattered items, and a read never sees two writes mixed.
enum { SCATTERED = 300 };

static MPI_File open_atomic(void) {
  MPI_File file = open_file("data", NEW_FILE);
  MPI_Datatype spaced;
  int flag = -1;
  MPI_File_get_atomicity(file, &flag);
  CHECK_EQ(flag, 0);
  MPI_File_set_atomicity(file, 1);
  MPI_File_get_atomicity(file, &flag);
  CHECK_EQ(flag, 1);
  MPI_Type_create_resized(MPI_INT, 0, 8192, &spaced);
  spaced = committed(spaced);
  MPI_File_set_view(file, 0, MPI_INT, spaced, "native", MPI_INFO_NULL);
  MPI_Type_free(&spaced);
  return file;
}

static void* overwrite(void* file) {
  static _Atomic int writes;
  int items[SCATTERED];
  for (int round = 0; round < SIZED(40, 4); ++round) {
    const int mark = 1000 * me + ++writes;
    for (int i = 0; i < SCATTERED; ++i) items[i] = mark;
    MPI_File_write_at(*(MPI_File*)file, 0, items, SCATTERED, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_read_at(*(MPI_File*)file, 0, items, SCATTERED, MPI_INT, MPI_STATUS_IGNORE);
    for (int i = 0; i < SCATTERED; ++i) CHECK_EQ(items[i], items[0]);
  }
  return NULL;
}

CASE(file_atomic_mode, "14.6.1", RANKS(4)) {
  MPI_File file = open_atomic();
  overwrite(&file);
  MPI_File_close(&file);
}

CASE(file_atomic_mode_with_threads, "14.6.1", RANKS(2), THREADS) {
  MPI_File file = open_atomic();
  pthread_t other;
  pthread_create(&other, NULL, overwrite, &file);
  overwrite(&file);
  pthread_join(other, NULL);
  MPI_File_close(&file);
}

// A non-blocking collective must not wait for the other rank, and must move in other calls.
CASE(file_collective_starts_alone, "14.4.1", RANKS(2)) {
  MPI_File file = open_file("data", NEW_FILE);
  MPI_Request request;
  view_in_turns(file, 1, MPI_CHAR, "native");
  if (me == 1) receive_int(0, 0, WORLD);
  MPI_File_iwrite_all(file, me == 0 ? "ac" : "bd", 2, MPI_CHAR, &request);
  if (me == 0) send_int(0, 1, 0, WORLD), receive_int(1, 0, WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (me == 1) send_int(0, 0, 0, WORLD);
  settle(file);
  CHECK_FILE("data", "abcd", 4);
  MPI_File_close(&file);
}

CASE(file_shared_pointer_needs_no_other_rank, "14.4.4", RANKS(2), PROMISE) {
  MPI_File file = open_file("data", NEW_FILE);
  MPI_Barrier(WORLD);
  if (me == 1) {
    sleep_ms(100);  // Rank 0 leaves the barrier meanwhile.
    MPI_File_write_shared(file, "abc", 3, MPI_CHAR, MPI_STATUS_IGNORE);
    CHECK_EQ(shared_position_in(file), 3);
    announce("written");
  } else {
    // An NFS client notices a new name when it opens the folder.
    while (entries_in(".") > 0 && access("written", F_OK) != 0) sleep_ms(1);
  }
  settle(file);
  CHECK_FILE("data", "abc", 3);
  MPI_File_close(&file);
}
