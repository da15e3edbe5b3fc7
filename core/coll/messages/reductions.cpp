#include <bit>
#include <boost/container/static_vector.hpp>

#include "core/coll/messages/algorithms.hpp"
#include "core/coll/tree.hpp"
#include "core/p2p/protocol/engine_config.hpp"

// The order in which operands are combined depends on the ranks alone, never on timing. Where two
// ranks compute the same value, both put the lower ranks' operand on the left, so that they get the
// same bits even from zeros of two signs or from NaNs.
namespace weft::coll {
namespace {

// A value that takes in those of other ranks, each of which covers the ranks just below or just
// above the ones that it has.
class Partial {
 public:
  // Starts as `call.in`, and is in `call.out` from the first `take` on.
  Partial(const Subteam& subteam, const Operands& call)
      : Partial(subteam, call, subteam.scratch(call.count, call.how.type())) {}
  Partial(const Subteam& subteam, const Operands& call, void* incoming)
      : subteam_(subteam), call_(call), incoming_(incoming) {}

  Data value() const { return call_.input(); }
  Data incoming() const { return call_.how.data(incoming_, call_.count); }
  const void* incoming_buffer() const { return incoming_; }

  void take(int from) {
    const auto [how, buffer, left, right, out, count] = arrival(from);
    if (left != out || how.op->builtin()) {
      subteam_.reduce(how, left, right, out, count);
    } else {
      // A user's function overwrites its right operand, and would need scratch memory otherwise.
      subteam_.reduce(how, left, right, buffer, count);
      subteam_.copy(incoming(), value());
    }
    call_.in = out;
  }

  void receive_and_take(int from) {
    subteam_.receive_round(from, incoming());
    take(from);
  }
  // The same, in a round that sends nothing.
  void fold_in(int from) {
    if (!call_.how.op->builtin()) return receive_and_take(from);
    subteam_.reduce_round(from, arrival(from));
    call_.in = call_.out;
  }

 private:
  Arrival arrival(int from) const {
    const auto& [how, mine, out, count] = call_;
    const bool lower = from < subteam_.rank();
    return {how, incoming_, lower ? incoming_ : mine, lower ? mine : incoming_, out, count};
  }

  const Subteam& subteam_;
  Operands call_;
  void* incoming_;
};

// For operands that come one after the other.
void reduce_round(const Subteam& subteam, int from, std::span<const Arrival> arrivals) {
  const auto early = arrivals.first(arrivals.size() - 1);
  for (const Arrival& each : early) subteam.receive(from, each.operand());
  subteam.reduce_round(from, arrivals.back());
  for (const Arrival& each : early) {
    subteam.reduce(each.how, each.left, each.right, each.out, each.count);
  }
}

// log p rounds, n bytes, for any p (Träff's circulant graphs). A rank answers for the `open` pieces
// from its own on, and hands the far half of them to the rank where that half begins. Its own piece
// of the result ends up at its place in `work`, which is as long as `call.in` and may be it.
//
// Returns the scratch memory that it took. A later call may have that as `room` unless its vector
// is longer.
void* halve_pieces(const Subteam& subteam, const Operands& call, const Pieces& pieces, void* work,
                   void* room = nullptr) {
  const Type& type = call.how.type();
  const Elements sums{work, &type};
  Elements source{call.in, &type};
  Elements leaving = source;
  if (subteam.size() == 1) subteam.copy(call.input(), sums.slice(0, call.count));

  for (int open = subteam.size(); open > 1;) {
    const int handed = open / 2;
    const int kept = open - handed;
    // While the input is apart from `work`, what arrives can go straight there.
    const bool straight = source.base != work;
    // A pair keeps rank order, so that its bits do not depend on where the pieces are cut. A user's
    // function overwrites its right operand.
    const bool own_first =
        subteam.size() == 2 && call.how.op->builtin() ? subteam.rank() == 0 : straight;
    if (!straight && room == nullptr) {
      Count longest = 0;
      for_each_run(subteam, subteam.rank(), handed,
                   [&](int first, int ranks) { longest += pieces.length(first, ranks); });
      room = subteam.scratch(longest, type);
    }

    const int to = subteam.after(kept);
    for_each_run(subteam, to, handed,
                 [&](int first, int ranks) { subteam.send(to, pieces.of(leaving, first, ranks)); });
    // A piece that meets no other leaves in the next round: from where it is, if it goes alone.
    const bool leaves_alone = kept > handed && kept / 2 == 1;
    leaving = leaves_alone ? source : sums;
    if (kept > handed && !leaves_alone) {
      const int unmatched = subteam.after(handed);
      subteam.copy(pieces.of(source, unmatched), pieces.of(sums, unmatched));
    }
    boost::container::static_vector<Arrival, 2> arrivals;
    Count offset = 0;
    for_each_run(subteam, subteam.rank(), handed, [&](int first, int ranks) {
      const Count start = pieces.start(first);
      const Count length = pieces.length(first, ranks);
      void* sum = sums.at(start);
      void* place = straight ? sum : Elements{room, &type}.at(offset);
      const void* own = source.at(start);
      arrivals.push_back(
          {call.how, place, own_first ? own : place, own_first ? place : own, sum, length});
      offset += length;
    });
    reduce_round(subteam, subteam.before(kept), {arrivals.data(), arrivals.size()});
    source = sums;
    open = kept;
  }
  return room;
}

// p - 1 rounds, n bytes, in rank order. This rank's piece arrives from the ranks below it, nearest
// first, and then from those above it, farthest first, so each of two sums grows on its left. The
// result goes to `place`, which may overlap the input if that is `call.out`.
void pair_pieces(const Subteam& subteam, const Operands& call, const Pieces& pieces, void* place) {
  const Reduction& how = call.how;
  const Elements input{call.in, &how.type()};
  const Count length = pieces.length(subteam.rank());
  const auto room = [&] { return subteam.scratch(length, how.type()); };
  const int lower_ranks = how.op->commutative() ? 0 : subteam.rank();
  const int upper_ranks = subteam.size() - 1 - lower_ranks;

  void* result = call.in == call.out ? room() : place;
  void* incoming = lower_ranks > 0 || upper_ranks > 1 ? room() : nullptr;
  void* lower_sum = lower_ranks > 0 && upper_ranks > 0 ? room() : result;
  const void* lower = input.at(pieces.start(subteam.rank()));
  for (int step = 1; step < subteam.size(); ++step) {
    const bool first_upper = step == lower_ranks + 1;
    subteam.exchange_round(subteam.after(step), pieces.of(input, subteam.after(step)),
                           subteam.before(step), how.data(first_upper ? result : incoming, length));
    if (step <= lower_ranks) {
      subteam.reduce(how, incoming, std::exchange(lower, lower_sum), lower_sum, length);
    } else if (!first_upper) {
      subteam.reduce(how, incoming, result, result, length);
    }
  }
  if (upper_ranks > 0) subteam.reduce(how, lower, result, result, length);
  subteam.copy(how.data(upper_ranks > 0 ? result : lower, length), how.data(place, length));
}

// Leaves this rank's share of the result at its place in `call.out`.
Pieces reduce_own_piece(const Subteam& subteam, const Operands& call) {
  const Pieces pieces = Pieces::sharing(call.count, subteam.size());
  if (call.how.op->commutative()) {
    halve_pieces(subteam, call, pieces, call.out);
  } else {
    const Elements whole{call.out, &call.how.type()};
    pair_pieces(subteam, call, pieces, whole.at(pieces.start(subteam.rank())));
  }
  return pieces;
}

// The same operands, with scratch memory for the result unless the caller's buffer is to get it.
Operands with_output(const Subteam& subteam, Operands call, bool callers) {
  if (!callers) call.out = subteam.scratch(call.count, call.how.type());
  return call;
}

void keep_own_piece(const Subteam& subteam, const ReduceScatter& call, const void* whole) {
  subteam.copy(call.pieces.of({whole, &call.how.type()}, subteam.rank()),
               call.how.data(call.out, call.pieces.length(subteam.rank())));
}

// The elements in each but the last segment of a vector, if segments have at most `bytes`.
Count segment_length(const Operands& call, Count bytes) {
  const Type& type = call.how.type();
  if (packed_size(call.count, type) <= bytes) return call.count;
  return std::max<Count>(bytes / type.size(), 1);
}

Operands part_of(const Operands& call, Count first, Count count) {
  const Type* type = &call.how.type();
  return {call.how, Elements{call.in, type}.at(first), Elements{call.out, type}.at(first), count};
}

template <class Visit>
void for_each_segment(const Operands& call, Count length, const Visit& visit) {
  Count first = 0;
  do {
    visit(part_of(call, first, std::min(length, call.count - first)));
    first += length;
  } while (first < call.count);
}

// In rank order. A long vector goes in segments, so that the levels of the tree work at once and
// the scratch memory stays in the cache.
void reduce_along(const Subteam& subteam, const Reduce& call, const Tree& tree,
                  Count segment_bytes) {
  if (subteam.size() == 1) return subteam.copy(call.input(), call.output());
  const Count length = segment_length(call, segment_bytes);
  const bool sums = !tree.children.empty();
  void* incoming = sums ? subteam.scratch(length, call.how.type()) : nullptr;
  void* passing = sums && !tree.is_root() ? subteam.scratch(length, call.how.type()) : nullptr;
  for_each_segment(call, length, [&](Operands segment) {
    if (!tree.is_root()) segment.out = passing;
    Partial sum(subteam, segment, incoming);
    for (auto child = tree.children.rbegin(); child != tree.children.rend(); ++child) {
      sum.fold_in(child->top);
    }
    if (!tree.is_root()) subteam.send_round(tree.parent, sum.value());
  });
}

constexpr int everyone = -1;

// The subtrees of core/coll/tree.hpp at the last depth where their number is a power of two. Each
// has one rank or two, of which one works for both: the root, or else the upper one.
class Workers {
 public:
  explicit Workers(const Subteam& subteam, int root = everyone)
      : size_(subteam.size()),
        count_(static_cast<int>(std::bit_floor(static_cast<unsigned>(size_)))),
        root_(root),
        rank_(subteam.rank()),
        own_(holding(rank_)) {}

  int count() const { return count_; }
  int number() const { return own_.number; }
  int number_of(int rank) const { return holding(rank).number; }
  bool works() const { return worker_of(own_) == rank_; }
  bool has_mate() const { return own_.ranks == 2; }
  int mate() const { return 2 * own_.first + 1 - rank_; }
  // The rank of the worker whose number differs from this one's in a bit.
  int across(int bit) const {
    const int number = own_.number ^ bit;
    if (size_ == count_) return number;
    return worker_of(descend([&](int each, int /*middle*/) { return (number & each) != 0; }));
  }

 private:
  struct Subtree {
    int number;
    int first;
    int ranks;
  };

  template <class IsUpper>
  Subtree descend(const IsUpper& is_upper) const {
    Subtree tree{0, 0, size_};
    for (int bit = count_ / 2; bit > 0; bit /= 2) {
      const int lower = lower_half(tree.ranks);
      tree = is_upper(bit, tree.first + lower)
                 ? Subtree{tree.number | bit, tree.first + lower, tree.ranks - lower}
                 : Subtree{tree.number, tree.first, lower};
    }
    return tree;
  }
  Subtree holding(int rank) const {
    if (size_ == count_) return {rank, rank, 1};
    return descend([&](int /*bit*/, int middle) { return rank >= middle; });
  }
  int worker_of(const Subtree& tree) const {
    return root_ == tree.first ? root_ : tree.first + tree.ranks - 1;
  }

  int size_;
  int count_;
  int root_;
  int rank_;
  Subtree own_;
};

// For a worker. Neighbours first, each pair halves what both hold, and the halves of the result
// then come together by the same pairs (Rabenseifner).
void halve_segment(const Subteam& subteam, const Workers& workers, Operands segment, int root,
                   void* room) {
  const auto take_from = [&](int rank, Operands& part) {
    Partial(subteam, part, room).fold_in(rank);
    part.in = part.out;
  };
  if (workers.has_mate()) take_from(workers.mate(), segment);

  struct Halves {
    Data kept;
    Data given;
  };
  boost::container::static_vector<Halves, 31> splits;
  Operands held = segment;
  for (int bit = 1; bit < workers.count(); bit *= 2) {
    Operands given = part_of(held, held.count / 2, held.count - held.count / 2);
    held.count /= 2;
    if ((workers.number() & bit) != 0) std::swap(held, given);
    subteam.send(workers.across(bit), given.input());
    take_from(workers.across(bit), held);
    splits.push_back({held.output(), given.output()});
  }

  const int apart = root == everyone ? 0 : workers.number() ^ workers.number_of(root);
  for (int bit = workers.count() / 2; bit > 0; bit /= 2, splits.pop_back()) {
    const auto& [kept, given] = splits.back();
    if ((apart & bit) != 0) return subteam.send_round(workers.across(bit), kept);
    if (root == everyone) subteam.send(workers.across(bit), kept);
    subteam.receive_round(workers.across(bit), given);
  }
  if (root == everyone && workers.has_mate()) subteam.send_round(workers.mate(), segment.output());
}

// In segments, whose sums are still in the cache when they are passed on.
void halve_along_tree(const Subteam& subteam, const Operands& call, int root) {
  if (subteam.size() == 1) return subteam.copy(call.input(), call.output());
  const Workers workers(subteam, root);
  const Count length = segment_length(call, subteam.size() * Limits().eager);
  const Type& type = call.how.type();
  const bool gets_result = root == everyone || root == subteam.rank();
  const Count longest_arrival = workers.has_mate() ? length : length - length / 2;
  void* room = workers.works() ? subteam.scratch(longest_arrival, type) : nullptr;
  void* passing = workers.works() && !gets_result ? subteam.scratch(length, type) : nullptr;
  for_each_segment(call, length, [&](Operands segment) {
    if (!gets_result) segment.out = passing;
    if (workers.works()) return halve_segment(subteam, workers, segment, root, room);
    subteam.send_round(workers.mate(), segment.input());
    if (gets_result) subteam.receive_round(workers.mate(), segment.output());
  });
}

}  // namespace

// log p rounds, n log p bytes, in rank order. A segment is short enough to go eagerly, so a child
// sends the next while its parent reduces.
void reduce_by_tree(const Subteam& subteam, const Reduce& call) {
  reduce_along(subteam, call, Tree(subteam.size(), subteam.rank(), call.root), Limits().eager);
}

// The same, in segments that are worth a round trip each.
void reduce_by_long_segments(const Subteam& subteam, const Reduce& call) {
  reduce_along(subteam, call, Tree(subteam.size(), subteam.rank(), call.root), Limits().piece);
}

// p - 1 rounds, 2n bytes at most, in rank order.
void reduce_by_chain(const Subteam& subteam, const Reduce& call) {
  reduce_along(subteam, call, Tree::chain(subteam.size(), subteam.rank(), call.root),
               Limits().eager);
}

// 2 log p rounds, 2n bytes: a reduce-scatter and a gather. In rank order it takes p + log p rounds.
void reduce_by_pieces(const Subteam& subteam, const Reduce& call) {
  const Operands work = with_output(subteam, call, subteam.rank() == call.root);
  collect_pieces(subteam, {work.out, &call.how.type()}, reduce_own_piece(subteam, work), call.root);
}

// Two rounds of p - 1 messages, (p - 1)n bytes, in rank order.
void allreduce_by_hub(const Subteam& subteam, const Allreduce& call) {
  if (subteam.rank() != 0) {
    subteam.send_round(0, call.input());
  } else if (subteam.size() == 1) {
    subteam.copy(call.input(), call.output());
  } else {
    Partial sum(subteam, call);
    for (int rank = 1; rank < subteam.size(); ++rank) sum.receive_and_take(rank);
  }
  bcast_directly(subteam, {call.output(), 0});
}

// log p rounds, n log p bytes, along the tree. Ranks beyond a power of two cost one round more.
void allreduce_by_doubling(const Subteam& subteam, const Allreduce& call) {
  if (subteam.size() == 1) return subteam.copy(call.input(), call.output());
  const Workers workers(subteam);
  if (!workers.works()) {
    subteam.send_round(workers.mate(), call.input());
    return subteam.receive_round(workers.mate(), call.output());
  }

  Partial sum(subteam, call);
  if (workers.has_mate()) sum.receive_and_take(workers.mate());
  for (int bit = 1; bit < workers.count(); bit *= 2) {
    const int partner = workers.across(bit);
    subteam.send(partner, sum.value());
    sum.receive_and_take(partner);
  }
  if (workers.has_mate()) subteam.send_round(workers.mate(), sum.value());
}

// 2 log p rounds for each segment, 2n bytes, along the tree. Ranks beyond a power of two cost a
// round and n bytes more.
void reduce_by_halving(const Subteam& subteam, const Reduce& call) {
  halve_along_tree(subteam, call, call.root);
}

// The same, with 2n bytes more for ranks beyond a power of two.
void allreduce_by_halving(const Subteam& subteam, const Allreduce& call) {
  halve_along_tree(subteam, call, everyone);
}

// 2 log p rounds, 2n bytes: a reduce-scatter and an allgather. In rank order it takes p + log p
// rounds.
void allreduce_by_pieces(const Subteam& subteam, const Allreduce& call) {
  share_pieces(subteam, {call.out, &call.how.type()}, reduce_own_piece(subteam, call));
}

// As `allreduce_by_pieces` for each segment in turn, whose sums are still in the cache when they
// are passed on. The operation commutes.
void allreduce_by_segments(const Subteam& subteam, const Allreduce& call) {
  const Count length = segment_length(call, subteam.size() * Limits().eager);
  void* room = nullptr;
  for_each_segment(call, length, [&](const Operands& segment) {
    const Pieces pieces = Pieces::sharing(segment.count, subteam.size());
    room = halve_pieces(subteam, segment, pieces, segment.out, room);
    share_pieces(subteam, {segment.out, &call.how.type()}, pieces);
  });
}

// log p rounds, n bytes, and scratch memory for n.
void reduce_scatter_by_halving(const Subteam& subteam, const ReduceScatter& call) {
  void* work = subteam.scratch(call.count, call.how.type());
  halve_pieces(subteam, call, call.pieces, work);
  keep_own_piece(subteam, call, work);
}

// p - 1 rounds, n bytes, in rank order.
void reduce_scatter_by_pairs(const Subteam& subteam, const ReduceScatter& call) {
  pair_pieces(subteam, call, call.pieces, call.out);
}

// log p rounds, n log p bytes, in rank order.
void reduce_scatter_by_allreduce(const Subteam& subteam, const ReduceScatter& call) {
  const Allreduce whole{with_output(subteam, call, false)};
  allreduce_by_doubling(subteam, whole);
  keep_own_piece(subteam, call, whole.out);
}

// log p rounds, n log p bytes, in rank order. In each round the run of ranks that a sum covers
// doubles downwards.
void scan_by_doubling(const Subteam& subteam, const Scan& call) {
  const int rank = subteam.rank();
  const Reduction& how = call.how;
  Partial with_own(subteam, with_output(subteam, call, call.inclusive));
  if (call.inclusive && rank == 0) subteam.copy(call.input(), call.output());
  for (Count covered = 1; covered < subteam.size(); covered *= 2) {
    const int distance = static_cast<int>(covered);
    if (distance < subteam.size() - rank) subteam.send(rank + distance, with_own.value());
    if (distance > rank) continue;
    with_own.receive_and_take(rank - distance);
    if (call.inclusive) continue;
    if (distance == 1) {
      subteam.copy(with_own.incoming(), call.output());
    } else {
      subteam.reduce(how, with_own.incoming_buffer(), call.out, call.out, call.count);
    }
  }
  subteam.end_round();
}

}  // namespace weft::coll
