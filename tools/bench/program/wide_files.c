// The wide suite: files in the page cache. With a `count` above 1, each rank sees runs of so many
// doubles, and a third of the file belongs to nobody.

#include <stdio.h>

#include "wide.h"

enum { independent, started, together, ordered };
enum { reads = 4 };

static MPI_File open_file(const struct run* run, int mode) {
  char path[4200];
  MPI_File file;
  snprintf(path, sizeof path, "%s.data", run->scratch);
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  MPI_File_open(WORLD, path, MPI_MODE_CREATE | MPI_MODE_RDWR | mode, MPI_INFO_NULL, &file);
  return file;
}

static void opening(const struct run* run, long steps) {
  EACH_STEP {
    MPI_File file = open_file(run, step + 1 == steps ? MPI_MODE_DELETE_ON_CLOSE : 0);
    MPI_File_close(&file);
  }
}

static void view_runs(const struct run* run, MPI_File file) {
  const MPI_Aint bytes = run->count * (MPI_Aint)sizeof(double);
  MPI_Datatype piece, tile;
  MPI_Type_contiguous(run->count, MPI_DOUBLE, &piece);
  MPI_Type_create_resized(piece, 0, 3 * bytes, &tile);
  MPI_Type_commit(&tile);
  MPI_File_set_view(file, run->rank * bytes, MPI_DOUBLE, tile, "native", MPI_INFO_NULL);
  MPI_Type_free(&tile);
  MPI_Type_free(&piece);
}

static void accessing(const struct run* run, long steps) {
  MPI_File file = open_file(run, MPI_MODE_DELETE_ON_CLOSE);
  const int how = run->variant, n = run->length;
  const MPI_Offset at = run->count > 1 ? 0 : (MPI_Offset)run->rank * run->bytes;
  MPI_Request request;
  if (run->count > 1) view_runs(run, file);
  // The first write gives the file its pages.
  MPI_File_write_at_all(file, at, how >= reads ? run->out : run->in, n, MPI_DOUBLE, NO_STATUS);
  EACH_STEP {
    if (how < reads) produce(run->out, n);
    if (how == independent) MPI_File_write_at(file, at, run->out, n, MPI_DOUBLE, NO_STATUS);
    if (how == started) MPI_File_iwrite_at(file, at, run->out, n, MPI_DOUBLE, &request);
    if (how == started) MPI_Wait(&request, NO_STATUS);
    if (how == together) MPI_File_write_at_all(file, at, run->out, n, MPI_DOUBLE, NO_STATUS);
    if (how == ordered) MPI_File_seek_shared(file, 0, MPI_SEEK_SET);
    if (how == ordered) MPI_File_write_ordered(file, run->out, n, MPI_DOUBLE, NO_STATUS);
    if (how == reads + independent) MPI_File_read_at(file, at, run->in, n, MPI_DOUBLE, NO_STATUS);
    if (how == reads + together) MPI_File_read_at_all(file, at, run->in, n, MPI_DOUBLE, NO_STATUS);
    if (how >= reads) consume(run->in, n);
  }
  MPI_Barrier(WORLD);
  if (how < reads) MPI_File_read_at_all(file, at, run->in, n, MPI_DOUBLE, NO_STATUS);
  expect(run, run->in, run->rank, 0, n);
  MPI_File_close(&file);
}

const struct kernel file_kernels[] = {
    SHAPE("files-open", opening, 0),
    SHAPE("files-write", accessing, independent),
    SHAPE("files-iwrite", accessing, started),
    SHAPE("files-write-all", accessing, together),
    SHAPE("files-write-ordered", accessing, ordered),
    SHAPE("files-read", accessing, reads + independent),
    SHAPE("files-read-all", accessing, reads + together),
    {NULL},
};
