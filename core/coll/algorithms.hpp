#pragma once

#include "core/coll/operations.hpp"

// Every algorithm, for the selection table and for each other. Each ends its last round.
//
// Each definition opens with its cost: the rounds on the longest chain of messages, and the bytes
// that the busiest rank sends or receives. p is the number of ranks, log p is log2 p rounded up, n
// is the size of a whole vector and b that of one rank's block.
namespace weft::coll {

// rooted.cpp
void barrier_by_hub(const Party& party, const Barrier& call);
void barrier_by_dissemination(const Party& party, const Barrier& call);
void bcast_directly(const Party& party, const Bcast& call);
void bcast_by_tree(const Party& party, const Bcast& call);
void bcast_by_pieces(const Party& party, const Bcast& call);
void gather_directly(const Party& party, const Gather& call);
void gather_by_tree(const Party& party, const Gather& call);
void scatter_directly(const Party& party, const Scatter& call);
void scatter_by_tree(const Party& party, const Scatter& call);
// Moves each rank's piece of `whole` to its place in the root's. A rank's buffer needs room for the
// pieces of its subtree only.
void collect_pieces(const Party& party, const Elements& whole, const Pieces& pieces, int root);

// exchanges.cpp
void allgather_by_doubling(const Party& party, const Allgather& call);
void allgather_packed(const Party& party, const Allgather& call);
void allgather_directly(const Party& party, const Allgather& call);
void allgather_by_ring(const Party& party, const Allgather& call);
void alltoall_by_bits(const Party& party, const Alltoall& call);
void alltoall_by_pairs(const Party& party, const Alltoall& call);
// Each rank has its own piece of `whole` and gets the others. `complete` is a rank that already has
// them all and whose buffer is only read, or -1.
void share_pieces(const Party& party, const Elements& whole, const Pieces& pieces,
                  int complete = -1);
// Swaps blocks with every rank of `partners`. `places` is the larger size of the groups involved.
void swap_blocks(const Party& partners, int places, const Alltoall& call);

// reductions.cpp
void reduce_by_tree(const Party& party, const Reduce& call);
void reduce_by_chain(const Party& party, const Reduce& call);
void reduce_by_pieces(const Party& party, const Reduce& call);
void allreduce_by_hub(const Party& party, const Allreduce& call);
void allreduce_by_doubling(const Party& party, const Allreduce& call);
void allreduce_by_pieces(const Party& party, const Allreduce& call);
void allreduce_by_segments(const Party& party, const Allreduce& call);
void reduce_scatter_by_halving(const Party& party, const ReduceScatter& call);
void reduce_scatter_by_pairs(const Party& party, const ReduceScatter& call);
void reduce_scatter_by_allreduce(const Party& party, const ReduceScatter& call);
void scan_by_doubling(const Party& party, const Scan& call);

// two_levels.cpp
void by_hosts(const Party& party, const Barrier& call);
void by_hosts(const Party& party, const Bcast& call);
void by_hosts(const Party& party, const Allgather& call);
void by_hosts(const Party& party, const Reduce& call);
void by_hosts(const Party& party, const Allreduce& call);

// two_groups.cpp
void between_groups(const Party& party, const Barrier& call);
void between_groups(const Party& party, const Bcast& call);
void between_groups(const Party& party, const Gather& call);
void between_groups(const Party& party, const Scatter& call);
void between_groups(const Party& party, const Allgather& call);
void between_groups(const Party& party, const Alltoall& call);
void between_groups(const Party& party, const Reduce& call);
void between_groups(const Party& party, const Allreduce& call);
void between_groups(const Party& party, const ReduceScatter& call);
void between_groups(const Party& party, const Scan& call);

// Scratch memory that holds the data bytes of some blocks, one block after the other.
class PackedBlocks {
 public:
  PackedBlocks(const Party& party, const Blocks& blocks, int count)
      : starts_(starts_of(count, [&](int block) { return blocks[block].bytes; })),
        data_(party.scratch(starts_.back())) {}

  const Data& data() const { return data_; }
  Elements bytes() const { return Elements::of_bytes(data_.base); }
  Pieces pieces() const { return Pieces(starts_); }
  Data operator[](int block) const { return pieces().of(bytes(), block); }

  void unpack(const Party& party, const Blocks& blocks) const {
    for (int block = 0; block + 1 < std::ssize(starts_); ++block) {
      party.copy((*this)[block], blocks[block]);
    }
  }

 private:
  PerRank<Count> starts_;
  Data data_;
};

// Calls `visit(first, ranks)` for the one or two runs that `ranks` ranks from `first` on make in
// the ring.
template <class Visit>
void for_each_run(const Party& party, int first, int ranks, const Visit& visit) {
  const int before_wrap = std::min(ranks, party.size() - first);
  visit(first, before_wrap);
  if (ranks > before_wrap) visit(0, ranks - before_wrap);
}

}  // namespace weft::coll
