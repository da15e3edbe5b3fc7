#pragma once

#include "core/coll/buffers.hpp"
#include "core/coll/neighbours.hpp"
#include "core/coll/subteam.hpp"

// The collective operations, each as its checked arguments. core/coll/forms.hpp runs them.
//
// A rank need not fill in what MPI says is not significant there. MPI_IN_PLACE is spelt by naming
// the same memory twice. On an intercommunicator a root is `weft::root`, `proc_null` or a rank of
// the remote group, and blocks belong to the ranks of the remote group.
namespace weft::coll {

struct Barrier {};

struct Bcast {
  Data data;
  int root;
  bool exact = false;  // whether getting less than `data` holds is an error
};

// What a gather and a scatter are given. `varying` is for the `v` forms, where the root alone knows
// the blocks' sizes.
struct Rooted {
  Data mine;
  Blocks all;
  int root;
  bool varying = false;
};
struct Gather : Rooted {};
struct Scatter : Rooted {};

struct Allgather {
  Data mine;
  Blocks all;
};

struct Alltoall {
  Blocks out;
  Blocks in;
  bool in_place = false;
};

// What every reduction is given: `count` elements at `in` on each rank.
struct Operands {
  Data input() const { return how.data(in, count); }
  Data output() const { return how.data(out, count); }

  Reduction how;
  const void* in;
  void* out;
  Count count;
};
struct Reduce : Operands {
  int root;
};
struct Allreduce : Operands {};
// `out` gets this rank's piece of the result.
struct ReduceScatter : Operands {
  Pieces pieces;
};
struct Scan : Operands {
  bool inclusive;
};

// Block i of `out` goes to destination i, and block i of `in` comes from source i.
struct NeighbourExchange {
  const Neighbours* neighbours;
  Blocks out;
  Blocks in;
};

// Gives the subteam's executor this rank's steps, by the algorithm that suits the call.
void perform(const Subteam& subteam, const Barrier& call);
void perform(const Subteam& subteam, const Bcast& call);
void perform(const Subteam& subteam, const Gather& call);
void perform(const Subteam& subteam, const Scatter& call);
void perform(const Subteam& subteam, const Allgather& call);
void perform(const Subteam& subteam, const Alltoall& call);
void perform(const Subteam& subteam, const Reduce& call);
void perform(const Subteam& subteam, const Allreduce& call);
void perform(const Subteam& subteam, const ReduceScatter& call);
void perform(const Subteam& subteam, const Scan& call);
void perform(const Subteam& subteam, const NeighbourExchange& call);

}  // namespace weft::coll
