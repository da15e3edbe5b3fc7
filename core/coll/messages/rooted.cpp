#include "core/coll/messages/algorithms.hpp"
#include "core/coll/tree.hpp"

namespace weft::coll {
namespace {

// The reverse of `collect_pieces`.
void deal_pieces(const Subteam& subteam, const Elements& whole, const Pieces& pieces, int root) {
  const Tree tree(subteam.size(), subteam.rank(), root);
  if (!tree.is_root()) {
    subteam.receive_round(tree.parent, pieces.of(whole, tree.own.first, tree.own.ranks));
  }
  for (const auto& child : tree.children) {
    subteam.send(child.top, pieces.of(whole, child.first, child.ranks));
  }
  subteam.end_round();
}

// Room for the blocks that pass through this rank, addressed as if it had everyone's.
Blocks blocks_in_transit(const Subteam& subteam, const Rooted& call) {
  if (subteam.rank() == call.root) return call.all;
  const Tree::Subtree own = Tree(subteam.size(), subteam.rank(), call.root).own;
  const Count each = call.mine.bytes;
  return {Elements::of_bytes(displace(subteam.scratch(own.ranks * each).base, -own.first * each)),
          each};
}

}  // namespace

void collect_pieces(const Subteam& subteam, const Elements& whole, const Pieces& pieces, int root) {
  const Tree tree(subteam.size(), subteam.rank(), root);
  for (const auto& child : tree.children) {
    subteam.receive(child.top, pieces.of(whole, child.first, child.ranks));
  }
  subteam.end_round();
  if (!tree.is_root()) {
    subteam.send_round(tree.parent, pieces.of(whole, tree.own.first, tree.own.ranks));
  }
}

// Two rounds of p - 1 messages, no bytes.
void barrier_by_hub(const Subteam& subteam, const Barrier& /*call*/) {
  if (subteam.rank() != 0) return subteam.exchange_round(0, {}, 0, {});
  for (int rank = 1; rank < subteam.size(); ++rank) subteam.receive(rank, {});
  subteam.end_round();
  bcast_directly(subteam, {{}, 0});
}

// log p rounds, no bytes.
void barrier_by_dissemination(const Subteam& subteam, const Barrier& /*call*/) {
  for (Count heard = 1; heard < subteam.size(); heard *= 2) {
    const int distance = static_cast<int>(heard);
    subteam.exchange_round(subteam.after(distance), {}, subteam.before(distance), {});
  }
}

// One round of p - 1 messages, (p - 1)n bytes, all read from one buffer that stays in the cache.
void bcast_directly(const Subteam& subteam, const Bcast& call) {
  if (subteam.rank() != call.root) return subteam.receive_round(call.root, call.data);
  for (int step = 1; step < subteam.size(); ++step) subteam.send(subteam.after(step), call.data);
  subteam.end_round();
}

// log p rounds, n log p bytes.
void bcast_by_tree(const Subteam& subteam, const Bcast& call) {
  const Tree tree(subteam.size(), subteam.rank(), call.root);
  if (!tree.is_root()) subteam.receive_round(tree.parent, call.data);
  for (const auto& child : tree.children) subteam.send(child.top, call.data);
  subteam.end_round();
}

// 2 log p rounds, 2n bytes: a scatter and an allgather. The pieces are cut from packed bytes, since
// ranks may describe the data with different types.
void bcast_by_pieces(const Subteam& subteam, const Bcast& call) {
  const bool is_root = subteam.rank() == call.root;
  const Data packed = call.data.layout != nullptr ? subteam.scratch(call.data.bytes) : call.data;
  const Elements whole = Elements::of_bytes(packed.base);
  const Pieces pieces = Pieces::sharing(packed.bytes, subteam.size());
  if (is_root) subteam.copy(call.data, packed);
  deal_pieces(subteam, whole, pieces, call.root);
  share_pieces(subteam, whole, pieces, call.root);
  if (!is_root) subteam.copy(packed, call.data);
}

// One round of p - 1 messages, (p - 1)b bytes.
void gather_directly(const Subteam& subteam, const Gather& call) {
  if (subteam.rank() != call.root) return subteam.send_round(call.root, call.mine);
  for (int step = 1; step < subteam.size(); ++step) {
    subteam.receive(subteam.after(step), call.all[subteam.after(step)]);
  }
  subteam.copy(call.mine, call.all[call.root]);
  subteam.end_round();
}

// log p rounds, (p - 1)b bytes.
void gather_by_tree(const Subteam& subteam, const Gather& call) {
  const Blocks blocks = blocks_in_transit(subteam, call);
  subteam.copy(call.mine, blocks[subteam.rank()]);
  collect_pieces(subteam, blocks.elements(), blocks.pieces(), call.root);
}

// One round of p - 1 messages, (p - 1)b bytes.
void scatter_directly(const Subteam& subteam, const Scatter& call) {
  if (subteam.rank() != call.root) return subteam.receive_round(call.root, call.mine);
  for (int step = 1; step < subteam.size(); ++step) {
    subteam.send(subteam.after(step), call.all[subteam.after(step)]);
  }
  subteam.copy(call.all[call.root], call.mine);
  subteam.end_round();
}

// log p rounds, (p - 1)b bytes.
void scatter_by_tree(const Subteam& subteam, const Scatter& call) {
  const Blocks blocks = blocks_in_transit(subteam, call);
  deal_pieces(subteam, blocks.elements(), blocks.pieces(), call.root);
  subteam.copy(blocks[subteam.rank()], call.mine);
}

}  // namespace weft::coll
