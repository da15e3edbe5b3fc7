#include "core/coll/algorithms.hpp"
#include "core/coll/tree.hpp"

namespace weft::coll {
namespace {

// The reverse of `collect_pieces`.
void deal_pieces(const Party& party, const Elements& whole, const Pieces& pieces, int root) {
  const Tree tree(party.size(), party.rank(), root);
  if (!tree.is_root()) {
    party.receive_round(tree.parent, pieces.of(whole, tree.own.first, tree.own.ranks));
  }
  for (const auto& child : tree.children) {
    party.send(child.top, pieces.of(whole, child.first, child.ranks));
  }
  party.end_round();
}

// Room for the blocks that pass through this rank, addressed as if it had everyone's.
Blocks blocks_in_transit(const Party& party, const Rooted& call) {
  if (party.rank() == call.root) return call.all;
  const Tree::Subtree own = Tree(party.size(), party.rank(), call.root).own;
  const Count each = call.mine.bytes;
  return {Elements::of_bytes(displace(party.scratch(own.ranks * each).base, -own.first * each)),
          each};
}

}  // namespace

void collect_pieces(const Party& party, const Elements& whole, const Pieces& pieces, int root) {
  const Tree tree(party.size(), party.rank(), root);
  for (const auto& child : tree.children) {
    party.receive(child.top, pieces.of(whole, child.first, child.ranks));
  }
  party.end_round();
  if (!tree.is_root()) {
    party.send_round(tree.parent, pieces.of(whole, tree.own.first, tree.own.ranks));
  }
}

// Two rounds of p - 1 messages, no bytes.
void barrier_by_hub(const Party& party, const Barrier& /*call*/) {
  if (party.rank() != 0) return party.exchange_round(0, {}, 0, {});
  for (int rank = 1; rank < party.size(); ++rank) party.receive(rank, {});
  party.end_round();
  bcast_directly(party, {{}, 0});
}

// log p rounds, no bytes.
void barrier_by_dissemination(const Party& party, const Barrier& /*call*/) {
  for (Count heard = 1; heard < party.size(); heard *= 2) {
    const int distance = static_cast<int>(heard);
    party.exchange_round(party.after(distance), {}, party.before(distance), {});
  }
}

// One round of p - 1 messages, (p - 1)n bytes, all read from one buffer that stays in the cache.
void bcast_directly(const Party& party, const Bcast& call) {
  if (party.rank() != call.root) return party.receive_round(call.root, call.data);
  for (int step = 1; step < party.size(); ++step) party.send(party.after(step), call.data);
  party.end_round();
}

// log p rounds, n log p bytes.
void bcast_by_tree(const Party& party, const Bcast& call) {
  const Tree tree(party.size(), party.rank(), call.root);
  if (!tree.is_root()) party.receive_round(tree.parent, call.data);
  for (const auto& child : tree.children) party.send(child.top, call.data);
  party.end_round();
}

// 2 log p rounds, 2n bytes: a scatter and an allgather. The pieces are cut from packed bytes, since
// ranks may describe the data with different types.
void bcast_by_pieces(const Party& party, const Bcast& call) {
  const bool is_root = party.rank() == call.root;
  const Data packed = call.data.layout != nullptr ? party.scratch(call.data.bytes) : call.data;
  const Elements whole = Elements::of_bytes(packed.base);
  const Pieces pieces = Pieces::sharing(packed.bytes, party.size());
  if (is_root) party.copy(call.data, packed);
  deal_pieces(party, whole, pieces, call.root);
  share_pieces(party, whole, pieces, call.root);
  if (!is_root) party.copy(packed, call.data);
}

// One round of p - 1 messages, (p - 1)b bytes.
void gather_directly(const Party& party, const Gather& call) {
  if (party.rank() != call.root) return party.send_round(call.root, call.mine);
  for (int step = 1; step < party.size(); ++step) {
    party.receive(party.after(step), call.all[party.after(step)]);
  }
  party.copy(call.mine, call.all[call.root]);
  party.end_round();
}

// log p rounds, (p - 1)b bytes.
void gather_by_tree(const Party& party, const Gather& call) {
  const Blocks blocks = blocks_in_transit(party, call);
  party.copy(call.mine, blocks[party.rank()]);
  collect_pieces(party, blocks.elements(), blocks.pieces(), call.root);
}

// One round of p - 1 messages, (p - 1)b bytes.
void scatter_directly(const Party& party, const Scatter& call) {
  if (party.rank() != call.root) return party.receive_round(call.root, call.mine);
  for (int step = 1; step < party.size(); ++step) {
    party.send(party.after(step), call.all[party.after(step)]);
  }
  party.copy(call.all[call.root], call.mine);
  party.end_round();
}

// log p rounds, (p - 1)b bytes.
void scatter_by_tree(const Party& party, const Scatter& call) {
  const Blocks blocks = blocks_in_transit(party, call);
  deal_pieces(party, blocks.elements(), blocks.pieces(), call.root);
  party.copy(blocks[party.rank()], call.mine);
}

}  // namespace weft::coll
