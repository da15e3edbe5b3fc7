#include "core/coll/messages/algorithms.hpp"
#include "core/p2p/match/envelope.hpp"

// The operations of an intercommunicator. Most cost an operation inside each group and one message
// between the groups' ranks 0.
namespace weft::coll {
namespace {

// Rank 0 gets the reduction of its own group's input, in scratch memory.
Data reduce_own_group(const Subteam& subteam, Operands call) {
  call.out = subteam.rank() == 0 ? subteam.scratch(call.count, call.how.type()) : nullptr;
  perform(subteam.own_side(), Reduce{call, 0});
  return call.output();
}

// Rank 0 gets the reduction of the other group's input.
void reduce_other_group(const Subteam& subteam, const Operands& call, const Data& result) {
  const Data own = reduce_own_group(subteam, call);
  if (subteam.rank() == 0) subteam.other_side().exchange_round(0, own, 0, result);
}

// One round, with a message from each rank of the other group. Leaves the round open.
template <class BlockList>
void receive_blocks(const Subteam& other, const BlockList& blocks) {
  for (int rank = 0; rank < other.size(); ++rank) other.receive(rank, blocks[rank]);
}

}  // namespace

void between_groups(const Subteam& subteam, const Barrier& call) {
  perform(subteam.own_side(), call);
  if (subteam.rank() == 0) subteam.other_side().exchange_round(0, {}, 0, {});
  bcast_by_tree(subteam.own_side(), {{}, 0});
}

void between_groups(const Subteam& subteam, const Bcast& call) {
  if (call.root == proc_null) return;
  if (call.root == root) return subteam.other_side().send_round(0, call.data);
  if (subteam.rank() == 0) subteam.other_side().receive_round(call.root, call.data);
  perform(subteam.own_side(), Bcast{call.data, 0});
}

// One round, with a message from each rank.
void between_groups(const Subteam& subteam, const Gather& call) {
  const Subteam other = subteam.other_side();
  if (call.root == root) receive_blocks(other, call.all);
  if (call.root >= 0) other.send(call.root, call.mine);
  other.end_round();
}

// One round, with a message to each rank.
void between_groups(const Subteam& subteam, const Scatter& call) {
  const Subteam other = subteam.other_side();
  if (call.root == root) {
    for (int rank = 0; rank < other.size(); ++rank) other.send(rank, call.all[rank]);
  }
  if (call.root >= 0) other.receive(call.root, call.mine);
  other.end_round();
}

// A direct gather to the other group's rank 0, which broadcasts. Only that group knows the sizes.
void between_groups(const Subteam& subteam, const Allgather& call) {
  const Subteam other = subteam.other_side();
  const PackedBlocks packed(subteam, call.all, other.size());
  other.send(0, call.mine);
  if (subteam.rank() == 0) receive_blocks(other, packed);
  other.end_round();
  perform(subteam.own_side(), Bcast{packed.data(), 0});
  packed.unpack(subteam, call.all);
}

// A message to and from each rank of the other group, in rounds of 32.
void between_groups(const Subteam& subteam, const Alltoall& call) {
  const Subteam other = subteam.other_side();
  swap_blocks(other, std::max(subteam.size(), other.size()), call);
}

void between_groups(const Subteam& subteam, const Reduce& call) {
  if (call.root == proc_null) return;
  if (call.root == root) return subteam.other_side().receive_round(0, call.output());
  const Data own = reduce_own_group(subteam, call);
  if (subteam.rank() == 0) subteam.other_side().send_round(call.root, own);
}

void between_groups(const Subteam& subteam, const Allreduce& call) {
  reduce_other_group(subteam, call, call.output());
  perform(subteam.own_side(), Bcast{call.output(), 0});
}

void between_groups(const Subteam& subteam, const ReduceScatter& call) {
  const Type& type = call.how.type();
  const Elements whole{subteam.rank() == 0 ? subteam.scratch(call.count, type) : nullptr, &type};
  reduce_other_group(subteam, call, whole.slice(0, call.count));
  const PerRank<Data> pieces = list_pieces(whole, call.pieces, subteam.size());
  const Data mine = call.how.data(call.out, call.pieces.length(subteam.rank()));
  perform(subteam.own_side(), Scatter{{mine, Blocks(pieces), 0, true}});
}

void between_groups(const Subteam& /*subteam*/, const Scan& /*call*/) {
  fail(ErrorClass::comm, "a scan is not defined on an intercommunicator");
}

}  // namespace weft::coll
