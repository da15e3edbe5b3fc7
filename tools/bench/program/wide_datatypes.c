// The wide suite: making datatypes, and moving the layouts that they describe.

#include "wide.h"

enum { contiguous, vector, hvector, indexed, hindexed, block, record, subarray, darray, resized };

// Every layout but the first takes `blocks` runs of `count` doubles, with gaps as long between.
struct layout {
  int blocks, *lengths, *places;
  MPI_Aint* addresses;
  MPI_Datatype* types;
};

static struct layout describe(const struct run* run) {
  const int blocks = (run->length + run->count - 1) / run->count;
  const struct layout layout = {blocks, malloc(blocks * sizeof(int)), malloc(blocks * sizeof(int)),
                                malloc(blocks * sizeof(MPI_Aint)),
                                malloc(blocks * sizeof(MPI_Datatype))};
  for (int i = 0; i < blocks; ++i) {
    layout.lengths[i] = run->count;
    // A list of places is irregular, or a library could treat it as a vector.
    const int shift = run->variant >= indexed && run->variant <= record ? i * i / 3 % 2 : 0;
    layout.places[i] = 2 * i * run->count + shift;
    layout.addresses[i] = layout.places[i] * (MPI_Aint)sizeof(double);
    layout.types[i] = i % 2 == 0 ? MPI_DOUBLE : MPI_INT64_T;
  }
  return layout;
}

static void forget(struct layout layout) {
  free(layout.lengths);
  free(layout.places);
  free(layout.addresses);
  free(layout.types);
}

static MPI_Datatype make(const struct run* run, struct layout of) {
  const int width = run->count, how = run->variant;
  const int sizes[] = {of.blocks, 2 * width}, part[] = {of.blocks, width}, zeros[] = {0, 0};
  const int spread[] = {MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK}, grid[] = {1, 2};
  const int usual[] = {MPI_DISTRIBUTE_DFLT_DARG, MPI_DISTRIBUTE_DFLT_DARG};
  const MPI_Aint stride = 2 * width * (MPI_Aint)sizeof(double);
  MPI_Datatype type, item, wider;
  if (how == contiguous) MPI_Type_contiguous(of.blocks * width, MPI_DOUBLE, &type);
  if (how == vector) MPI_Type_vector(of.blocks, width, 2 * width, MPI_DOUBLE, &type);
  if (how == hvector) MPI_Type_create_hvector(of.blocks, width, stride, MPI_DOUBLE, &type);
  if (how == indexed) MPI_Type_indexed(of.blocks, of.lengths, of.places, MPI_DOUBLE, &type);
  if (how == hindexed)
    MPI_Type_create_hindexed(of.blocks, of.lengths, of.addresses, MPI_DOUBLE, &type);
  if (how == block) MPI_Type_create_indexed_block(of.blocks, width, of.places, MPI_DOUBLE, &type);
  if (how == record) MPI_Type_create_struct(of.blocks, of.lengths, of.addresses, of.types, &type);
  if (how == subarray)
    MPI_Type_create_subarray(2, sizes, part, zeros, MPI_ORDER_C, MPI_DOUBLE, &type);
  if (how == darray) {
    MPI_Type_create_darray(2, 0, 2, sizes, spread, usual, grid, MPI_ORDER_C, MPI_DOUBLE, &type);
  }
  if (how == resized) {
    MPI_Type_contiguous(width, MPI_DOUBLE, &item);
    MPI_Type_create_resized(item, 0, stride, &wider);
    MPI_Type_contiguous(of.blocks, wider, &type);
    MPI_Type_free(&item);
    MPI_Type_free(&wider);
  }
  MPI_Type_commit(&type);
  return type;
}

static void making(const struct run* run, long steps) {
  const struct layout layout = describe(run);
  int size = 0;
  EACH_STEP {
    MPI_Datatype type = make(run, layout);
    MPI_Type_size(type, &size);
    MPI_Type_free(&type);
  }
  check(size, (double)layout.blocks * run->count * sizeof(double));
  forget(layout);
}

static void expect_blocks(const struct run* run, struct layout layout, int rank) {
  for (int i = 0; i < layout.blocks; ++i) {
    expect(run, run->in + layout.places[i], rank, layout.places[i], run->count);
    if (run->count > 1) check(run->in[layout.places[i] + run->count], untouched);
  }
}

static void sending(const struct run* run, long steps) {
  const struct layout layout = describe(run);
  MPI_Datatype type = make(run, layout);
  EACH_STEP {
    produce(run->out, 2 * (size_t)run->length);
    MPI_Sendrecv(run->out, 1, type, other(run), 0, run->in, 1, type, other(run), 0, WORLD,
                 NO_STATUS);
    consume(run->in, 2 * (size_t)run->length);
  }
  expect_blocks(run, layout, other(run));
  MPI_Type_free(&type);
  forget(layout);
}

static void packing(const struct run* run, long steps) {
  const struct layout layout = describe(run);
  MPI_Datatype type = make(run, layout);
  int size = 0;
  MPI_Pack_size(1, type, WORLD, &size);
  void* packed = malloc(size);
  EACH_STEP {
    int written = 0, read = 0;
    MPI_Pack(run->out, 1, type, packed, size, &written, WORLD);
    MPI_Unpack(packed, written, &read, run->in, 1, type, WORLD);
  }
  expect_blocks(run, layout, run->rank);
  free(packed);
  MPI_Type_free(&type);
  forget(layout);
}

const struct kernel datatype_kernels[] = {
    SHAPE("types-contiguous", making, contiguous),
    SHAPE("types-vector", making, vector),
    SHAPE("types-hvector", making, hvector),
    SHAPE("types-indexed", making, indexed),
    SHAPE("types-hindexed", making, hindexed),
    SHAPE("types-block", making, block),
    SHAPE("types-struct", making, record),
    SHAPE("types-subarray", making, subarray),
    SHAPE("types-darray", making, darray),
    SHAPE("types-resized", making, resized),
    SHAPE("layouts-vector", sending, vector),
    SHAPE("layouts-indexed", sending, indexed),
    SHAPE("layouts-struct", sending, record),
    SHAPE("layouts-subarray", sending, subarray),
    SHAPE("layouts-pack-vector", packing, vector),
    SHAPE("layouts-pack-indexed", packing, indexed),
    {NULL},
};
