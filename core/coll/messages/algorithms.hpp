#pragma once

#include "core/coll/operations.hpp"

// Every algorithm that sends messages, for the selection table and for each other. Each ends its
// last round.
//
// Each definition opens with its cost: the rounds on the longest chain of messages, and the bytes
// that the busiest rank sends or receives. p is the number of ranks, log p is log2 p rounded up, n
// is the size of a whole vector and b that of one rank's block.
namespace weft::coll {

// rooted.cpp
void barrier_by_hub(const Subteam& subteam, const Barrier& call);
void barrier_by_dissemination(const Subteam& subteam, const Barrier& call);
void bcast_directly(const Subteam& subteam, const Bcast& call);
void bcast_by_tree(const Subteam& subteam, const Bcast& call);
void bcast_by_pieces(const Subteam& subteam, const Bcast& call);
void gather_directly(const Subteam& subteam, const Gather& call);
void gather_by_tree(const Subteam& subteam, const Gather& call);
void scatter_directly(const Subteam& subteam, const Scatter& call);
void scatter_by_tree(const Subteam& subteam, const Scatter& call);
// Moves each rank's piece of `whole` to its place in the root's. A rank's buffer needs room for the
// pieces of its subtree only.
void collect_pieces(const Subteam& subteam, const Elements& whole, const Pieces& pieces, int root);

// exchanges.cpp
void allgather_by_doubling(const Subteam& subteam, const Allgather& call);
void allgather_packed(const Subteam& subteam, const Allgather& call);
void allgather_directly(const Subteam& subteam, const Allgather& call);
void allgather_by_ring(const Subteam& subteam, const Allgather& call);
void alltoall_by_bits(const Subteam& subteam, const Alltoall& call);
void alltoall_by_pairs(const Subteam& subteam, const Alltoall& call);
// Each rank has its own piece of `whole` and gets the others. `complete` is a rank that already has
// them all and whose buffer is only read, or -1.
void share_pieces(const Subteam& subteam, const Elements& whole, const Pieces& pieces,
                  int complete = -1);
// Swaps blocks with every rank of `partners`. `places` is the larger size of the groups involved.
void swap_blocks(const Subteam& partners, int places, const Alltoall& call);

// reductions.cpp
void reduce_by_tree(const Subteam& subteam, const Reduce& call);
void reduce_by_long_segments(const Subteam& subteam, const Reduce& call);
void reduce_by_chain(const Subteam& subteam, const Reduce& call);
void reduce_by_pieces(const Subteam& subteam, const Reduce& call);
void reduce_by_halving(const Subteam& subteam, const Reduce& call);
void allreduce_by_hub(const Subteam& subteam, const Allreduce& call);
void allreduce_by_doubling(const Subteam& subteam, const Allreduce& call);
void allreduce_by_halving(const Subteam& subteam, const Allreduce& call);
void allreduce_by_pieces(const Subteam& subteam, const Allreduce& call);
void allreduce_by_segments(const Subteam& subteam, const Allreduce& call);
void reduce_scatter_by_halving(const Subteam& subteam, const ReduceScatter& call);
void reduce_scatter_by_pairs(const Subteam& subteam, const ReduceScatter& call);
void reduce_scatter_by_allreduce(const Subteam& subteam, const ReduceScatter& call);
void scan_by_doubling(const Subteam& subteam, const Scan& call);

// two_levels.cpp
void by_hosts(const Subteam& subteam, const Barrier& call);
void by_hosts(const Subteam& subteam, const Bcast& call);
void by_hosts(const Subteam& subteam, const Allgather& call);
void by_hosts(const Subteam& subteam, const Reduce& call);
void by_hosts(const Subteam& subteam, const Allreduce& call);

// two_groups.cpp
void between_groups(const Subteam& subteam, const Barrier& call);
void between_groups(const Subteam& subteam, const Bcast& call);
void between_groups(const Subteam& subteam, const Gather& call);
void between_groups(const Subteam& subteam, const Scatter& call);
void between_groups(const Subteam& subteam, const Allgather& call);
void between_groups(const Subteam& subteam, const Alltoall& call);
void between_groups(const Subteam& subteam, const Reduce& call);
void between_groups(const Subteam& subteam, const Allreduce& call);
void between_groups(const Subteam& subteam, const ReduceScatter& call);
void between_groups(const Subteam& subteam, const Scan& call);

// Scratch memory that holds the data bytes of some blocks, one block after the other.
class PackedBlocks {
 public:
  PackedBlocks(const Subteam& subteam, const Blocks& blocks, int count)
      : starts_(starts_of(count, [&](int block) { return blocks[block].bytes; })),
        data_(subteam.scratch(starts_.back())) {}

  const Data& data() const { return data_; }
  Elements bytes() const { return Elements::of_bytes(data_.base); }
  Pieces pieces() const { return Pieces(starts_); }
  Data operator[](int block) const { return pieces().of(bytes(), block); }

  void unpack(const Subteam& subteam, const Blocks& blocks) const {
    for (int block = 0; block + 1 < std::ssize(starts_); ++block) {
      subteam.copy((*this)[block], blocks[block]);
    }
  }

 private:
  PerRank<Count> starts_;
  Data data_;
};

// Calls `visit(first, ranks)` for the one or two runs that `ranks` ranks from `first` on make in
// the ring.
template <class Visit>
void for_each_run(const Subteam& subteam, int first, int ranks, const Visit& visit) {
  const int before_wrap = std::min(ranks, subteam.size() - first);
  visit(first, before_wrap);
  if (ranks > before_wrap) visit(0, ranks - before_wrap);
}

}  // namespace weft::coll
