// Views with many short runs, at sizes that take several batches, sieves and mappings.
#include <linux/magic.h>
#include <sys/vfs.h>

#include "harness/files.h"

// The ranks take turns with a run each, and then `spare` runs are nobody's.
static void view_runs(MPI_File file, MPI_Offset start, int run, int spare) {
  MPI_Datatype bytes, tile;
  MPI_Type_contiguous(run, MPI_BYTE, &bytes);
  MPI_Type_create_resized(bytes, 0, (MPI_Aint)run * (ranks + spare), &tile);
  tile = committed(tile);
  MPI_File_set_view(file, start + me * run, MPI_BYTE, tile, "native", MPI_INFO_NULL);
  MPI_Type_free(&bytes);
  MPI_Type_free(&tile);
}

static void take_own(char* own, const char* image, int run, int runs, int spare) {
  for (int i = 0; i < runs; ++i)
    memcpy(own + i * run, image + (i * (ranks + spare) + me) * run, run);
}

static void check_image(const char* image, MPI_Offset start, size_t size) {
  char* stored = malloc(size + 1);
  const int descriptor = open("data", O_RDONLY);
  CHECK_EQ(pread(descriptor, stored, size + 1, start), size);
  CHECK_BYTES(stored, image, size);
  close(descriptor);
  free(stored);
}

// Only there do plain system calls need more than a barrier.
static void settle_on_nfs(MPI_File file) {
  struct statfs status;
  if (statfs(".", &status) == 0 && status.f_type == NFS_SUPER_MAGIC) settle(file);
}

enum { ALONE, TOGETHER, MERGED, WAYS };

// Rank 0 fills the gaps without MPI meanwhile, as another program might.
static void write_runs(int run, int runs, int spare, int way) {
  context("%d runs of %d bytes, %d spare, way %d", runs, run, spare, way);
  const MPI_Offset starts[] = {3, (32 << 20) - 70001};
  const int period = run * (ranks + spare), size = period * runs;
  char *image = malloc(size), *own = malloc(run * runs);
  store("data", "", 0);
  MPI_File file = open_file("data", spare ? MPI_MODE_WRONLY : MPI_MODE_RDWR);
  if (way == MERGED) set_hint(file, "romio_cb_write", "enable");
  for (int round = 0; round < 3; ++round) {
    const MPI_Offset start = starts[round > 0];
    fill(image, size, round + way);
    take_own(own, image, run, runs, spare);
    view_runs(file, start, run, spare);
    if (me == 0 && spare) {
      const int descriptor = open("data", O_WRONLY);
      for (int at = run * ranks; at < size; at += period) {
        CHECK_EQ(pwrite(descriptor, image + at, run * spare, start + at), run * spare);
      }
      close(descriptor);
    }
    settle_on_nfs(file);
    MPI_Status status;
    (way == ALONE ? MPI_File_write : MPI_File_write_all)(file, own, run * runs, MPI_BYTE, &status);
    CHECK_EQ(elements_in(&status, MPI_BYTE), run * runs);
    settle_on_nfs(file);
    MPI_Barrier(WORLD);
    check_image(image, start, size);
    MPI_Barrier(WORLD);
  }
  MPI_File_close(&file);
  free(image);
  free(own);
}

CASE(file_short_runs_are_written, "14.4.3", RANKS(1, 3, 5), PROMISE) {
  const int shapes[][2] = {
      {1, SIZED(2500, 20)}, {8, 3}, {24, SIZED(1100, 20)}, {1000, SIZED(70, 10)}, {9000, 5}};
  for (int shape = 0; shape < LENGTH(shapes); ++shape) {
    for (int way = 0; way < WAYS; ++way) {
      write_runs(shapes[shape][0], shapes[shape][1], 0, way);
      write_runs(shapes[shape][0], shapes[shape][1], 2, way);
    }
  }
}

CASE(file_short_runs_are_read, "14.4.3", RANKS(1, 3, 5)) {
  enum { SIZE = 700001 };
  const int lengths[] = {1, 12, 500, 3000, 9000};
  char *image = calloc(2, SIZE), *own = malloc(2 * SIZE), *expected = malloc(2 * SIZE);
  fill(image, SIZE, 1);
  store("data", image, SIZE);
  MPI_File file = open_file("data", MPI_MODE_RDONLY);
  for (int i = 0; i < 2 * LENGTH(lengths); ++i) {
    // The last two runs meet the end of the file.
    const int run = lengths[i / 2], period = run * (ranks + 1), runs = SIZE / period + 2;
    const int beyond = SIZE % period - me * run;
    const int found = (runs - 2) * run + (beyond < 0 ? 0 : beyond < run ? beyond : run);
    context("runs of %d bytes, way %d", run, i % 2);
    take_own(expected, image, run, runs, 1);
    memset(own, 0, run * runs);
    view_runs(file, 0, run, 1);
    MPI_Status status;
    (i % 2 ? MPI_File_read_all : MPI_File_read)(file, own, run * runs, MPI_BYTE, &status);
    CHECK_EQ(elements_in(&status, MPI_BYTE), found);
    CHECK_BYTES(own, expected, run * runs);
  }
  MPI_File_close(&file);
  free(image);
  free(own);
  free(expected);
}
