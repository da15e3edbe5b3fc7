// A datatype of very many levels, in every call that takes one.
#include <pthread.h>

#include "harness/files.h"

enum { LEVELS = 100000, MEMBERS = LEVELS / 2 + 1, SMALL_STACK = 256 * 1024 };

// The members lie in order, with uneven gaps.
static int place_of(int member) { return 2 * member + (member % 7 == 3); }

// The same type map, through each constructor in turn.
static MPI_Datatype wrapped(MPI_Datatype old, int turn) {
  const int one = 1, zero = 0, whole = MPI_DISTRIBUTE_NONE, plain = MPI_DISTRIBUTE_DFLT_DARG;
  const MPI_Aint origin = 0;
  MPI_Datatype type;
  switch (turn % 11) {
    case 0:
      MPI_Type_dup(old, &type);
      break;
    case 1:
      MPI_Type_contiguous(1, old, &type);
      break;
    case 2:
      MPI_Type_vector(1, 1, 1, old, &type);
      break;
    case 3:
      MPI_Type_create_hvector(1, 1, 0, old, &type);
      break;
    case 4:
      MPI_Type_indexed(1, &one, &zero, old, &type);
      break;
    case 5:
      MPI_Type_create_hindexed(1, &one, &origin, old, &type);
      break;
    case 6:
      MPI_Type_create_indexed_block(1, 1, &zero, old, &type);
      break;
    case 7:
      MPI_Type_create_hindexed_block(1, 1, &origin, old, &type);
      break;
    case 8:
      MPI_Type_create_subarray(1, &one, &one, &zero, MPI_ORDER_C, old, &type);
      break;
    case 9:
      MPI_Type_create_darray(1, 0, 1, &one, &whole, &plain, &one, MPI_ORDER_C, old, &type);
      break;
    default:
      MPI_Type_create_resized(old, 0, 2 * MEMBERS * sizeof(int), &type);
  }
  MPI_Type_free(&old);
  return type;
}

// Its members are signed and unsigned in turn, so its signature is as deep as it is.
static MPI_Datatype grown(void) {
  MPI_Datatype type;
  MPI_Type_dup(MPI_INT, &type);
  for (int i = 1; i < MEMBERS; ++i) {
    MPI_Datatype members[] = {wrapped(type, i), i % 2 == 0 ? MPI_INT : MPI_UNSIGNED};
    const MPI_Aint places[] = {0, place_of(i) * sizeof(int)};
    MPI_Type_create_struct(2, (int[]){1, 1}, places, members, &type);
    MPI_Type_free(&members[0]);
  }
  return committed(type);
}

static int spread[2 * MEMBERS], dense[MEMBERS], got[2 * MEMBERS];

static void check_got(const int* expected, size_t bytes) {
  CHECK_BYTES(got, expected, bytes);
  memset(got, 0, sizeof got);
}

static void use_in_messages(MPI_Datatype type) {
  MPI_Status status;
  MPI_Sendrecv(spread, 1, type, right, 0, got, 1, type, left, 0, WORLD, &status);
  check_got(spread, sizeof spread);
  CHECK_EQ(elements_in(&status, type), MEMBERS);
  MPI_Status_set_elements(&status, type, 3);
  CHECK_EQ(elements_in(&status, MPI_INT), 3);
  MPI_Bcast(me == 0 ? spread : got, 1, type, 0, WORLD);
  if (me != 0) check_got(spread, sizeof spread);
}

static void use_in_packing(MPI_Datatype type) {
  static int packed[MEMBERS];
  int position = 0;
  MPI_Pack(spread, 1, type, packed, sizeof packed, &position, WORLD);
  CHECK_BYTES(packed, dense, sizeof dense);
  MPI_Aint out = 0, in = 0;
  MPI_Pack_external("external32", spread, 1, type, packed, sizeof packed, &out);
  MPI_Unpack_external("external32", packed, sizeof packed, &in, got, 1, type);
  check_got(spread, sizeof spread);
}

static void use_in_window(MPI_Datatype type) {
  MPI_Win win;
  MPI_Win_create(got, sizeof got, 1, MPI_INFO_NULL, WORLD, &win);
  MPI_Win_fence(0, win);
  MPI_Put(spread, 1, type, right, 0, 1, type, win);
  MPI_Win_fence(0, win);
  MPI_Win_free(&win);
  check_got(spread, sizeof spread);
}

static int extent_of_four(MPI_Datatype type, MPI_Aint* extent, void* state) {
  CHECK((type == MPI_INT || type == MPI_UNSIGNED) && state == NULL);
  *extent = 4;
  return MPI_SUCCESS;
}

static void use_in_file(MPI_Datatype type) {
  MPI_Register_datarep("fours", MPI_CONVERSION_FN_NULL, MPI_CONVERSION_FN_NULL, extent_of_four,
                       NULL);
  MPI_File file;
  CHECK_CLASS(MPI_File_open(MPI_COMM_SELF, "data", NEW_FILE, MPI_INFO_NULL, &file), MPI_SUCCESS);
  MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
  MPI_File_set_view(file, 0, type, type, "external32", MPI_INFO_NULL);
  MPI_File_write_at_all(file, 0, spread, 1, type, MPI_STATUS_IGNORE);
  MPI_File_read_at(file, 0, got, 1, type, MPI_STATUS_IGNORE);
  check_got(spread, sizeof spread);
  MPI_File_set_view(file, 0, type, type, "fours", MPI_INFO_NULL);
  MPI_Offset offset = -1;
  MPI_File_get_byte_offset(file, 1, &offset);
  CHECK_EQ(offset, sizeof spread);
  MPI_File_close(&file);
}

static void* grow_and_use(void* unused) {
  for (int i = 0; i < MEMBERS; ++i) spread[place_of(i)] = dense[i] = i + 1;
  MPI_Datatype type = grown(), members[2];
  use_in_messages(type);
  use_in_packing(type);
  use_in_window(type);
  if (me == 0) use_in_file(type);
  MPI_Type_get_contents(type, 3, 2, 2, (int[3]){0}, (MPI_Aint[2]){0}, members);
  MPI_Type_free(&type);
  int size = 0;
  MPI_Type_size(members[0], &size);
  CHECK_EQ(size, (MEMBERS - 1) * sizeof(int));
  MPI_Type_free(&members[0]);
  return unused;
}

CASE(a_hundred_thousand_levels_on_a_small_stack, "5.1.2", RANKS(2), PROMISE | THREADS) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  CHECK_EQ(pthread_attr_setstacksize(&attributes, SMALL_STACK), 0);
  CHECK_EQ(pthread_create(&thread, &attributes, grow_and_use, NULL), 0);
  pthread_join(thread, NULL);
  pthread_attr_destroy(&attributes);
}
