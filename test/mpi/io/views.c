// Views, and the standard's data representations.
#include "harness/files.h"
#include "harness/peak_memory.h"

static MPI_Offset byte_offset(MPI_File file, MPI_Offset offset) {
  MPI_Offset bytes = -1;
  MPI_File_get_byte_offset(file, offset, &bytes);
  return bytes;
}

CASE(file_view_queries, "14.3", RANKS(2)) {
  MPI_File file = open_file("data", NEW_FILE);
  MPI_Datatype etype, filetype, blocks;
  MPI_Offset displacement = -1;
  char name[MPI_MAX_DATAREP_STRING];
  MPI_File_get_view(file, &displacement, &etype, &filetype, name);
  CHECK(displacement == 0 && etype == MPI_BYTE && filetype == MPI_BYTE);
  CHECK_TEXT(name, "native");

  MPI_File_seek(file, 9, MPI_SEEK_SET);
  MPI_File_seek_shared(file, 9, MPI_SEEK_SET);
  MPI_Type_vector(3, 2, 5, MPI_INT, &blocks);
  blocks = committed(blocks);
  MPI_File_set_view(file, 100, MPI_INT, blocks, "internal", MPI_INFO_NULL);
  MPI_Type_free(&blocks);
  CHECK_EQ(position_in(file), 0);
  CHECK_EQ(shared_position_in(file), 0);

  MPI_Aint lb, extent;
  MPI_File_get_view(file, &displacement, &etype, &filetype, name);
  MPI_Type_get_extent(filetype, &lb, &extent);
  CHECK(displacement == 100 && etype == MPI_INT && extent == 48);
  CHECK_TEXT(name, "internal");
  MPI_Type_free(&filetype);

  const int slots[] = {0, 1, 5, 6, 10, 11, 12, 13, 17};
  for (int i = 0; i < LENGTH(slots); ++i) CHECK_EQ(byte_offset(file, i), 100 + 4 * slots[i]);
  // The end is the first etype that starts at or after the file's last byte.
  const int sizes[] = {0, 100, 104, 108, 116, 124, 148, 156}, ends[] = {0, 0, 1, 2, 2, 3, 6, 8};
  for (int i = 0; i < LENGTH(sizes); ++i) {
    context("size %d", sizes[i]);
    MPI_Barrier(WORLD);
    MPI_File_set_size(file, sizes[i]);
    MPI_File_seek(file, 0, MPI_SEEK_END);
    CHECK_EQ(position_in(file), ends[i]);
  }
  MPI_File_close(&file);
}

CASE(file_view_that_repeats_bytes, "14.3", RANKS(2)) {
  store("data", (int[]){10, 11, 12, 13, 14, 15}, 6 * sizeof(int));
  MPI_File file = open_file("data", MPI_MODE_RDONLY);
  MPI_Datatype twice;
  int in[8];
  MPI_Type_indexed(2, (int[]){2, 2}, (int[]){0, 1}, MPI_INT, &twice);
  twice = committed(twice);
  MPI_File_set_view(file, 0, MPI_INT, twice, "native", MPI_INFO_NULL);
  MPI_File_read_all(file, in, 8, MPI_INT, MPI_STATUS_IGNORE);
  CHECK_INTS(in, 10, 11, 11, 12, 13, 14, 14, 15);
  MPI_File_close(&file);
  MPI_Type_free(&twice);
}

// A hole of hundreds of gigabytes costs no rounds, and no offset is cut to 32 bits.
CASE(file_beyond_4_gib, "14.3", RANKS(3)) {
  const MPI_Offset far = (MPI_Offset)5 << 30, gap = (MPI_Offset)1 << 38;
  MPI_File file = open_file("data", NEW_FILE | MPI_MODE_DELETE_ON_CLOSE);
  MPI_Datatype sparse;
  MPI_Offset size = 0;
  int in[3 * 3] = {0};
  MPI_Type_create_hvector(3, 1, gap, MPI_INT, &sparse);
  sparse = committed(sparse);
  MPI_File_set_view(file, far + 4 * me, MPI_INT, sparse, "native", MPI_INFO_NULL);
  MPI_File_write_all(file, (int[]){me, 10 + me, 20 + me}, 3, MPI_INT, MPI_STATUS_IGNORE);
  settle(file);
  MPI_File_get_size(file, &size);
  CHECK_EQ(size, far + 2 * gap + 12);
  MPI_File_read_at_all(file, 0, in, 3, MPI_INT, MPI_STATUS_IGNORE);
  CHECK_INTS(in, me, 10 + me, 20 + me);
  int descriptor = open("data", O_RDONLY);
  CHECK_EQ(pread(descriptor, in, 12, far + gap), 12);
  close(descriptor);
  CHECK_INTS(in, 10, 11, 12);
  MPI_Barrier(WORLD);
  MPI_File_close(&file);
  MPI_Type_free(&sparse);
}

CASE(file_access_beyond_2_gib, "14.4.2", RANKS(1), BIG) {
  const int count = (1 << 29) + 1000;
  const size_t bytes = count * sizeof(int);
  MPI_File file = open_file("data", NEW_FILE | MPI_MODE_DELETE_ON_CLOSE);
  MPI_Status status;
  void* data = patterned(bytes, 1);
  MPI_File_write_at(file, 0, data, count, MPI_INT, &status);
  CHECK_EQ(elements_in(&status, MPI_INT), count);
  memset(data, 0, bytes);
  MPI_File_read_at(file, 0, data, count, MPI_INT, &status);
  CHECK_EQ(elements_in(&status, MPI_INT), count);
  CHECK_PATTERN(data, bytes, 1);
  RELEASE(data);
  MPI_File_close(&file);
}

static long writes_so_far(void) {
  char text[512] = "";
  int descriptor = open("/proc/self/io", O_RDONLY);
  CHECK(read(descriptor, text, sizeof text - 1) > 0);
  close(descriptor);
  return strtol(strstr(text, "syscw:") + strlen("syscw:"), NULL, 10);
}

// Each rank has a million separate runs, in memory and in the file.
CASE(file_collectives_merge_in_bounded_memory, "14.4.1", RANKS(2), PROMISE) {
  enum { RUNS = SIZED(1 << 20, 1 << 18), RUN = 64, BYTES = RUNS * RUN };
  MPI_File file = open_file("data", NEW_FILE | MPI_MODE_DELETE_ON_CLOSE);
  MPI_Datatype memory;
  MPI_Type_vector(RUNS, RUN, RUN + 1, MPI_BYTE, &memory);
  memory = committed(memory);
  view_in_turns(file, RUN, MPI_BYTE, "native");
  // Across hosts the default window is itself a quarter of this data.
  MPI_Comm host;
  MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  if (size_of(host) < ranks) set_hint(file, "cb_buffer_size", "1048576");
  MPI_Comm_free(&host);
  void* data = patterned(BYTES + RUNS, me);
  const long peak = peak_bytes(), writes = writes_so_far();
  MPI_File_write_at_all(file, 0, data, 1, memory, MPI_STATUS_IGNORE);
  CHECK(writes_so_far() - writes < RUNS / 100);
  for (size_t run = 0; run < RUNS; ++run) memset((char*)data + run * (RUN + 1), 0, RUN);
  MPI_File_read_at_all(file, 0, data, 1, memory, MPI_STATUS_IGNORE);
  CHECK(peak_bytes() - peak < BYTES / 2);
  CHECK_PATTERN(data, BYTES + RUNS, me);
  RELEASE(data);
  MPI_File_close(&file);
  MPI_Type_free(&memory);
}

static MPI_Aint extent_in(MPI_File file, MPI_Datatype type) {
  MPI_Aint extent = -1;
  MPI_File_get_type_extent(file, type, &extent);
  MPI_Type_free(&type);
  return extent;
}

// A long has 4 bytes in external32. What is given in bytes does not scale with it.
CASE(file_types_scale, "14.5.1", RANKS(1)) {
  MPI_File file = open_file("data", NEW_FILE);
  MPI_Datatype type;
  const int one[] = {1, 1}, apart[] = {0, 3};
  const MPI_Aint bytes[] = {0, 24};
  MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "external32", MPI_INFO_NULL);
#define CHECK_EXTENT(make, extent) (make, CHECK_EQ(extent_in(file, type), extent))
  CHECK_EXTENT(MPI_Type_dup(MPI_LONG, &type), 4);
  CHECK_EXTENT(MPI_Type_contiguous(3, MPI_DOUBLE_INT, &type), 36);
  CHECK_EXTENT(MPI_Type_vector(2, 1, 3, MPI_LONG, &type), 16);
  CHECK_EXTENT(MPI_Type_indexed(2, one, apart, MPI_LONG, &type), 16);
  CHECK_EXTENT(MPI_Type_create_indexed_block(2, 1, apart, MPI_LONG, &type), 16);
  CHECK_EXTENT(MPI_Type_create_subarray(2, (int[]){3, 5}, one, one, MPI_ORDER_C, MPI_LONG, &type),
               60);
  CHECK_EXTENT(MPI_Type_create_darray(2, 1, 1, (int[]){7}, (int[]){MPI_DISTRIBUTE_CYCLIC},
                                      (int[]){MPI_DISTRIBUTE_DFLT_DARG}, (int[]){2},
                                      MPI_ORDER_FORTRAN, MPI_LONG, &type),
               28);
  CHECK_EXTENT(MPI_Type_create_hvector(2, 1, 24, MPI_LONG, &type), 28);
  CHECK_EXTENT(MPI_Type_create_hindexed(2, one, bytes, MPI_LONG, &type), 28);
  CHECK_EXTENT(MPI_Type_create_hindexed_block(2, 1, bytes, MPI_LONG, &type), 28);
  CHECK_EXTENT(MPI_Type_create_struct(2, one, bytes, (MPI_Datatype[]){MPI_DOUBLE, MPI_CHAR}, &type),
               25);
  CHECK_EXTENT(MPI_Type_create_resized(MPI_LONG, 0, 40, &type), 40);
  MPI_File_close(&file);
}

CASE(file_external32, "14.5.2", RANKS(2)) {
  MPI_File file = open_file("longs", NEW_FILE);
  MPI_Status status;
  view_in_turns(file, 1, MPI_LONG, "external32");
  MPI_File_write_all(file, (long[]){1 + me, -1 - me}, 2, MPI_LONG, &status);
  CHECK_EQ(elements_in(&status, MPI_LONG), 2);
  CHECK_EQ(position_in(file), 2);
  MPI_File_close(&file);
  MPI_Barrier(WORLD);
  CHECK_FILE("longs", "\0\0\0\1\0\0\0\2\xff\xff\xff\xff\xff\xff\xff\xfe", 16);

  // The file ends within the second record's double.
  struct Record {
    short tag;
    double value;
  } in[2] = {{0, 0}, {0, 7}};
  MPI_Datatype record;
  MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, offsetof(struct Record, value)},
                         (MPI_Datatype[]){MPI_SHORT, MPI_DOUBLE}, &record);
  record = committed(record);
  store("records", "\1\2\x3f\xf8\0\0\0\0\0\0\0\3\x40", 13);
  file = open_file("records", MPI_MODE_RDONLY);
  MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "external32", MPI_INFO_NULL);
  MPI_File_read(file, in, 2, record, &status);
  CHECK_EQ(elements_in(&status, record), 3);
  CHECK(in[0].tag == 0x102 && in[0].value == 1.5 && in[1].tag == 3 && in[1].value == 7);
  MPI_File_close(&file);
  MPI_Type_free(&record);
}
