// The wide suite: making and freeing communicators.

#include "wide.h"

enum { dup, idup, split, split_type, create, create_group, cart, graph, inter };

static MPI_Comm construct(const struct run* run, MPI_Group group) {
  const int how = run->variant, neighbour = other(run), one = 1;
  MPI_Comm made, bridge;
  MPI_Request request;
  if (how == dup) MPI_Comm_dup(WORLD, &made);
  if (how == idup) MPI_Comm_idup(WORLD, &made, &request);
  if (how == idup) MPI_Wait(&request, NO_STATUS);
  if (how == split) MPI_Comm_split(WORLD, 0, -run->rank, &made);
  if (how == split_type) MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made);
  if (how == create) MPI_Comm_create(WORLD, group, &made);
  if (how == create_group) MPI_Comm_create_group(WORLD, group, 0, &made);
  if (how == cart) MPI_Cart_create(WORLD, 1, &run->ranks, &one, 0, &made);
  if (how == graph) {
    MPI_Dist_graph_create(WORLD, 1, &run->rank, &one, &neighbour, &one, MPI_INFO_NULL, 0, &made);
  }
  if (how == inter) {
    MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, neighbour, 0, &bridge);
    MPI_Intercomm_merge(bridge, run->rank, &made);
    MPI_Comm_free(&bridge);
  }
  return made;
}

// Each communicator serves one reduction.
static void constructing(const struct run* run, long steps) {
  MPI_Group group;
  MPI_Comm_group(WORLD, &group);
  EACH_STEP {
    MPI_Comm made = construct(run, group);
    int size = 0, members = 1;
    MPI_Comm_size(made, &size);
    MPI_Allreduce(MPI_IN_PLACE, &members, 1, MPI_INT, MPI_SUM, made);
    check(members, size);
    MPI_Comm_free(&made);
  }
  MPI_Group_free(&group);
}

const struct kernel constructor_kernels[] = {
    SHAPE("constructors-dup", constructing, dup),
    SHAPE("constructors-idup", constructing, idup),
    SHAPE("constructors-split", constructing, split),
    SHAPE("constructors-split-type", constructing, split_type),
    SHAPE("constructors-create", constructing, create),
    SHAPE("constructors-create-group", constructing, create_group),
    SHAPE("constructors-cart", constructing, cart),
    SHAPE("constructors-graph", constructing, graph),
    SHAPE("constructors-intercomm", constructing, inter),
    {NULL},
};
