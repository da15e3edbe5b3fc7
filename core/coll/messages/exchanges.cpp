#include "core/coll/messages/algorithms.hpp"
#include "core/p2p/match/envelope.hpp"

namespace weft::coll {
namespace {

// Bounds on one round of an alltoall: the transfers that wait at once, and the copies that an
// exchange in place keeps.
constexpr int partners_in_a_round = 32;
constexpr Count staged_bytes_in_a_round = Count{1} << 20;

// Blocks that two ranks both know to be empty are not sent, which makes a sparse exchange cheap.
bool travels(const Blocks& blocks, const Data& block) {
  return blocks.regular() || block.bytes > 0;
}

}  // namespace

// log p rounds, n bytes. Before each round a rank has the `held` pieces from its own on, and gets
// as many more from the rank that far ahead.
void share_pieces(const Subteam& subteam, const Elements& whole, const Pieces& pieces,
                  int complete) {
  for (int held = 1; held < subteam.size();) {
    const int more = std::min(held, subteam.size() - held);
    const int to = subteam.before(held);
    const int from = subteam.after(held);
    if (to != complete) {
      for_each_run(subteam, subteam.rank(), more,
                   [&](int first, int ranks) { subteam.send(to, pieces.of(whole, first, ranks)); });
    }
    if (subteam.rank() != complete) {
      for_each_run(subteam, from, more, [&](int first, int ranks) {
        subteam.receive(from, pieces.of(whole, first, ranks));
      });
    }
    subteam.end_round();
    held += more;
  }
}

// log p rounds, (p - 1)b bytes.
void allgather_by_doubling(const Subteam& subteam, const Allgather& call) {
  subteam.copy(call.mine, call.all[subteam.rank()]);
  share_pieces(subteam, call.all.elements(), call.all.pieces());
}

// log p rounds, (p - 1)b bytes, and a copy of them all.
void allgather_packed(const Subteam& subteam, const Allgather& call) {
  const PackedBlocks packed(subteam, call.all, subteam.size());
  subteam.copy(call.mine, packed[subteam.rank()]);
  share_pieces(subteam, packed.bytes(), packed.pieces());
  packed.unpack(subteam, call.all);
}

// One round of p - 1 messages, (p - 1)b bytes.
void allgather_directly(const Subteam& subteam, const Allgather& call) {
  for (int step = 1; step < subteam.size(); ++step) subteam.send(subteam.after(step), call.mine);
  for (int step = 1; step < subteam.size(); ++step) {
    subteam.receive(subteam.before(step), call.all[subteam.before(step)]);
  }
  subteam.copy(call.mine, call.all[subteam.rank()]);
  subteam.end_round();
}

// p - 1 rounds, (p - 1)b bytes, all to the next rank, so that little of it leaves a host.
void allgather_by_ring(const Subteam& subteam, const Allgather& call) {
  const int next = subteam.after(1);
  const int previous = subteam.before(1);
  if (subteam.size() > 1) {
    subteam.send(next, call.mine);
    subteam.receive(previous, call.all[previous]);
  }
  subteam.copy(call.mine, call.all[subteam.rank()]);
  subteam.end_round();
  for (int step = 2; step < subteam.size(); ++step) {
    subteam.exchange_round(next, call.all[subteam.before(step - 1)], previous,
                           call.all[subteam.before(step)]);
  }
}

// log p rounds, (p/2)b log p bytes (Bruck). The block for the rank i places on waits in slot i, and
// moves on by each power of two in i.
void alltoall_by_bits(const Subteam& subteam, const Alltoall& call) {
  const int size = subteam.size();
  const Count each = call.in[0].bytes;
  const auto room = [&](Count blocks) {
    return Elements::of_bytes(subteam.scratch(blocks * each).base);
  };
  const auto part = [&](const Elements& bytes, Count first, Count blocks) {
    return bytes.slice(first * each, blocks * each);
  };
  const Elements slots = room(size);
  const Elements leaving = room(size / 2);
  const Elements arriving = room(size / 2);

  for (int i = 0; i < size; ++i) subteam.copy(call.out[subteam.after(i)], part(slots, i, 1));
  for (Count bit = 1; bit < size; bit *= 2) {
    const auto for_each_moving_run = [&](const Elements& message, const auto& visit) {
      Count moving = 0;
      for (Count first = bit; first < size; first += 2 * bit) {
        const Count blocks = std::min(bit, size - first);
        visit(part(slots, first, blocks), part(message, moving, blocks));
        moving += blocks;
      }
      return moving;
    };
    const Count moving = for_each_moving_run(
        leaving, [&](const Data& run, const Data& packed) { subteam.copy(run, packed); });
    subteam.exchange_round(subteam.after(static_cast<int>(bit)), part(leaving, 0, moving),
                           subteam.before(static_cast<int>(bit)), part(arriving, 0, moving));
    for_each_moving_run(arriving,
                        [&](const Data& run, const Data& packed) { subteam.copy(packed, run); });
  }
  for (int i = 0; i < size; ++i) subteam.copy(part(slots, i, 1), call.in[subteam.before(i)]);
}

// In turn k the ranks that add up to k meet. Both take their turns in that order, so they need not
// agree on where rounds end.
void swap_blocks(const Subteam& partners, int places, const Alltoall& call) {
  const int rank = partners.rank();
  Data staging;
  if (call.in_place) {
    Count largest = 0;
    Count total = 0;
    for (int partner = 0; partner < partners.size(); ++partner) {
      const Count bytes = partner == rank ? 0 : call.in[partner].bytes;
      largest = std::max(largest, bytes);
      total += bytes;
    }
    staging = partners.scratch(std::max(largest, std::min(total, staged_bytes_in_a_round)));
  }

  int met = 0;
  Count staged = 0;
  for (int turn = 0; turn < places; ++turn) {
    const int partner = turn - rank + (turn < rank ? places : 0);
    if (partner >= partners.size() || partners.is_self(partner)) continue;
    Data out = call.out[partner];
    const Data in = call.in[partner];
    if (met == partners_in_a_round || (call.in_place && out.bytes > staging.bytes - staged)) {
      partners.end_round();
      met = 0;
      staged = 0;
    }
    if (call.in_place) {
      out = raw_bytes(staging.base + staged, out.bytes);
      partners.copy(in, out);
      staged += out.bytes;
    }
    if (travels(call.out, out)) partners.send(partner, out);
    if (travels(call.in, in)) partners.receive(partner, in);
    if (travels(call.out, out) || travels(call.in, in)) ++met;
  }
  if (partners.is_self(rank)) partners.copy(call.out[rank], call.in[rank]);
  partners.end_round();
}

// p - 1 messages in rounds of 32, (p - 1)b bytes.
void alltoall_by_pairs(const Subteam& subteam, const Alltoall& call) {
  swap_blocks(subteam, subteam.size(), call);
}

// One round, with a message for each neighbour.
void perform(const Subteam& subteam, const NeighbourExchange& call) {
  const auto& [sources, destinations, cartesian] = *call.neighbours;
  for (int i = 0; i < std::ssize(destinations); ++i) {
    if (destinations[i] != proc_null) subteam.send(destinations[i], call.out[i]);
  }
  for (int turn = 0; turn < std::ssize(sources); ++turn) {
    // If one process is both neighbours of a dimension, its first message was sent downwards.
    const int i = cartesian ? turn ^ 1 : turn;
    if (sources[i] != proc_null) subteam.receive(sources[i], call.in[i]);
  }
  subteam.end_round();
}

}  // namespace weft::coll
