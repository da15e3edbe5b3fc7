#include "core/coll/selection.hpp"

#include "core/coll/messages/algorithms.hpp"
#include "core/coll/shm/algorithms.hpp"
#include "core/coll/shm/provider.hpp"
#include "core/coll/shm/vector.hpp"
#include "core/p2p/protocol/engine_config.hpp"

namespace weft::coll {
namespace {

constexpr Count kib = 1024;

// Up to here a message to every rank costs no more than a tree does.
constexpr int few_ranks = 8;

// Where ranks share cores, each round costs a turn on the core, and each message cold caches.
bool a_hub_pays(const Shape& shape) {
  return shape.ranks > 2 && shape.ranks <= few_ranks && shape.bytes <= 256;
}

bool small_blocks_on_many_ranks(const Shape& shape) {
  return shape.ranks > few_ranks && shape.bytes <= 2 * kib;
}

bool tiny_blocks_on_many_ranks(const Shape& shape) {
  return shape.ranks > few_ranks && shape.bytes <= 256;
}

bool ranks_are_few(const Shape& shape) { return shape.ranks <= few_ranks; }

bool few_take_turns(const Shape& shape) {
  return (shape.properties & oversubscribed) != 0 && ranks_are_few(shape);
}

// Among few ranks the other way has every block in flight at once, which must fit the caches. Eager
// blocks wait in shared memory, once for each receiver; longer ones are read where they are.
bool ring_pays(const Shape& shape) {
  if (!few_take_turns(shape)) return shape.bytes >= 32 * kib;
  return shape.ranks * shape.bytes > (shape.bytes <= Limits().eager ? 128 : 4096) * kib;
}

bool bcast_pieces_pay(const Shape& shape) {
  return shape.ranks > few_ranks && shape.bytes >= 64 * kib;
}

// In rank order the pieces take a round each, so each must be worth a message.
bool reduction_pieces_pay(const Shape& shape) {
  if ((shape.properties & commutative) == 0 && shape.bytes < shape.ranks * kib) return false;
  return shape.bytes >= 32 * kib;
}

bool crosses_network(const Shape& shape) {
  return (shape.properties & one_host) == 0 || (shape.properties & networked) != 0;
}

// A pair's pieces save half of the arithmetic but no bytes, and take one round more.
bool allreduce_pieces_pay(const Shape& shape) {
  return reduction_pieces_pay(shape) &&
         (shape.ranks > 2 || !crosses_network(shape) || shape.bytes >= 512 * kib);
}

// On a network the rounds of segments cost more than the cache saves. But only a pair can do
// without them and keep its bits, which must not depend on the transport.
bool segments_pay(const Shape& shape) {
  return reduction_pieces_pay(shape) && (shape.ranks > 2 || (shape.properties & networked) == 0);
}

// Among few ranks the tree's root gets little more, and the others move far less.
bool rooted_reduction_pieces_pay(const Shape& shape) {
  return shape.ranks > few_ranks && reduction_pieces_pay(shape);
}

// A tree's inner ranks do most of its work, and may all be on one core. A chain spreads the work
// evenly, and has enough to do at once from two segments on.
bool a_chain_pays(const Shape& shape) {
  return few_take_turns(shape) && shape.bytes > Limits().eager;
}

bool a_round_for_each_piece_pays(const Shape& shape) {
  return shape.ranks <= 2 ||
         shape.bytes >= shape.ranks * ((shape.properties & commutative) != 0 ? 32 * kib : kib);
}

// These messages combine in the order of the rows in shared memory, for which they stand in.
bool halving_stands_in(const Shape& shape) {
  return (shape.properties & by_kernel) != 0 && rooted_reduction_pieces_pay(shape);
}

// Messages let ranks run much further ahead, which saves turns on a shared core.
bool cells_pay(const Shape& shape) { return (shape.properties & oversubscribed) == 0; }

// A shorter reduction to a root lets the other ranks run ahead, as messages do.
bool rooted_slices_pay(const Shape& shape) {
  return rooted_reduction_pieces_pay(shape) || shape.bytes > Limits().eager;
}

// Slices spread the work evenly, but take a round for each level of the tree.
bool slices_pay(const Shape& shape) {
  return shape.bytes > ((shape.properties & oversubscribed) != 0 ? 64 * kib : 2 * kib);
}

// A longer block is worth a message, and may be copied once.
bool stages_pay(const Shape& shape) { return shape.bytes <= 32 * kib; }

constexpr int long_call = 32;

template <class Call>
struct Table;

template <>
struct Table<Barrier> {
  static constexpr auto rows = std::to_array<Row<Barrier>>({
      {"hosts", by_hosts, two_levels},
      {"shm flat", shm::barrier_flat, flat},
      {"shm counters", shm::barrier_by_counters, staged},
      {"hub", barrier_by_hub, 0, a_hub_pays},
      {"dissemination", barrier_by_dissemination},
  });
};

template <>
struct Table<Bcast> {
  static constexpr auto rows = std::to_array<Row<Bcast>>({
      {"hosts", by_hosts, two_levels},
      {"shm ring", shm::bcast_by_ring, staged},
      {"pieces", bcast_by_pieces, 0, bcast_pieces_pay, long_call},
      {"direct", bcast_directly, 0, few_take_turns},
      {"tree", bcast_by_tree},
  });
};

template <>
struct Table<Gather> {
  static constexpr auto rows = std::to_array<Row<Gather>>({
      {"tree", gather_by_tree, regular, small_blocks_on_many_ranks},
      {"direct", gather_directly},
  });
};

template <>
struct Table<Scatter> {
  static constexpr auto rows = std::to_array<Row<Scatter>>({
      {"tree", scatter_by_tree, regular, small_blocks_on_many_ranks},
      {"direct", scatter_directly},
  });
};

template <>
struct Table<Allgather> {
  static constexpr auto rows = std::to_array<Row<Allgather>>({
      {"shm windows", shm::allgather_by_windows, staged},
      {"ring", allgather_by_ring, 0, ring_pays, long_call},
      {"hosts", by_hosts, two_levels},
      {"direct", allgather_directly, 0, ranks_are_few},
      {"doubling", allgather_by_doubling, regular},
      {"packed", allgather_packed},
  });
};

template <>
struct Table<Alltoall> {
  static constexpr auto rows = std::to_array<Row<Alltoall>>({
      {"shm stages", shm::alltoall_by_stages, staged | regular, stages_pay},
      {"bits", alltoall_by_bits, regular, tiny_blocks_on_many_ranks},
      {"pairs", alltoall_by_pairs, 0, nullptr, long_call},
  });
};

template <>
struct Table<Reduce> {
  static constexpr auto rows = std::to_array<Row<Reduce>>({
      {"hosts", by_hosts, two_levels | order_survives_hosts},
      {"shm cells", shm::reduce_by_cells, staged | by_kernel | tiny, cells_pay},
      {"shm slices", shm::reduce_by_slices, staged | by_kernel, rooted_slices_pay},
      {"halving", reduce_by_halving, one_host, halving_stands_in, long_call},
      {"pieces", reduce_by_pieces, 0, rooted_reduction_pieces_pay},
      {"chain", reduce_by_chain, 0, a_chain_pays},
      {"long segments", reduce_by_long_segments, 0, crosses_network},
      {"tree", reduce_by_tree},
  });
};

template <>
struct Table<Allreduce> {
  static constexpr auto rows = std::to_array<Row<Allreduce>>({
      {"hosts", by_hosts, two_levels | order_survives_hosts},
      {"shm flat", shm::allreduce_flat, flat},
      {"shm slices", shm::allreduce_by_slices, staged | by_kernel, slices_pay},
      {"shm combining", shm::allreduce_by_combining, staged | by_kernel},
      {"halving", allreduce_by_halving, one_host, halving_stands_in, long_call},
      {"segments", allreduce_by_segments, one_host | commutative, segments_pay},
      {"pieces", allreduce_by_pieces, 0, allreduce_pieces_pay},
      {"hub", allreduce_by_hub, 0, a_hub_pays},
      {"doubling", allreduce_by_doubling},
  });
};

template <>
struct Table<ReduceScatter> {
  static constexpr auto rows = std::to_array<Row<ReduceScatter>>({
      {"pairs", reduce_scatter_by_pairs, 0, a_round_for_each_piece_pays},
      {"halving", reduce_scatter_by_halving, commutative},
      {"allreduce", reduce_scatter_by_allreduce},
  });
};

template <>
struct Table<Scan> {
  static constexpr auto rows = std::to_array<Row<Scan>>({
      {"doubling", scan_by_doubling},
  });
};

unsigned property_if(bool holds, Property property) { return holds ? unsigned{property} : 0U; }

// Each gives the size, and the properties that belong to the call.
Shape measure(const Subteam& subteam, const Barrier& /*call*/) { return {subteam.size(), 0, 0}; }

Shape measure(const Subteam& subteam, const Bcast& call) {
  return {subteam.size(), call.data.bytes, 0};
}

Shape measure(const Subteam& subteam, const Rooted& call) {
  if (call.varying) return {subteam.size(), 0, 0};
  return {subteam.size(), call.mine.bytes, regular};
}

Shape measure(const Subteam& subteam, const Allgather& call) {
  if (call.all.regular()) return {subteam.size(), call.all[0].bytes, regular};
  Count total = 0;
  for (int rank = 0; rank < subteam.size(); ++rank) total += call.all[rank].bytes;
  return {subteam.size(), total / subteam.size(), 0};
}

Shape measure(const Subteam& subteam, const Alltoall& call) {
  if (!call.in.regular()) return {subteam.size(), 0, 0};
  return {subteam.size(), call.in[0].bytes, regular};
}

Shape measure(const Subteam& subteam, const Operands& call) {
  const bool commutes = call.how.op->commutative();
  const bool consecutive = subteam.hosts() != nullptr && subteam.hosts()->consecutive();
  const Type& type = call.how.type();
  Shape shape{subteam.size(), packed_size(call.count, type),
              property_if(commutes, commutative) |
                  property_if(commutes || consecutive, order_survives_hosts)};
  if (subteam.on_one_host() && shape.bytes > 0 && shm::Vector::can_hold(call.how)) {
    const Count held = type.name() ? call.count * type.extent() : shape.bytes;
    shape.properties |= by_kernel | property_if(held <= shm::Cell::room, tiny);
  }
  return shape;
}

template <class Call>
bool fits_flat(const Call& /*call*/, int /*ranks*/) {
  return true;
}
bool fits_flat(const Allreduce& call, int ranks) { return shm::fits_flat(call, ranks); }

// Until there is shared memory, each call that it would serve brings it nearer.
template <class Call>
[[gnu::noinline]] const Row<Call>& earn_or_replace(shm::Provider& provider, const Row<Call>& row,
                                                   Shape shape) {
  shape.properties &= ~in_shared_memory;
  const Row<Call>& stand_in = select<Call>(shape);
  return provider.earn(stand_in.worth) ? row : stand_in;
}

// Programs give gathers and their like more room than the data needs, and no harm comes of it. A
// reduction would go on to combine what never arrived.
template <class Call>
bool needs_exact_lengths(const Call& /*call*/) {
  return std::is_base_of_v<Operands, Call>;
}
bool needs_exact_lengths(const Bcast& call) { return call.exact; }

// Whether this rank can tell that no rank has anything to move.
bool is_empty(const Barrier& /*call*/) { return false; }
bool is_empty(const Rooted& /*call*/) { return false; }
bool is_empty(const Bcast& call) { return call.data.bytes == 0; }
bool is_empty(const Operands& call) { return call.count == 0; }
bool is_empty(const Blocks& blocks) { return blocks.regular() && blocks[0].bytes == 0; }
bool is_empty(const Allgather& call) { return call.mine.bytes == 0 && is_empty(call.all); }
bool is_empty(const Alltoall& call) { return is_empty(call.out) && is_empty(call.in); }

template <class Call>
void dispatch(const Subteam& subteam, const Call& call) {
  if (needs_exact_lengths(call)) subteam.demand_exact_lengths();
  if (subteam.inter()) [[unlikely]]
    return between_groups(subteam, call);
  if (is_empty(call)) [[unlikely]]
    return;
  const Shape shape = shape_of(subteam, call);
  const Row<Call>* row = &select<Call>(shape);
  if ((row->needs & in_shared_memory) != 0 && !subteam.provider()->is_made()) {
    row = &earn_or_replace(*subteam.provider(), *row, shape);
  }
  row->algorithm(subteam, call);
}

}  // namespace

template <class Call>
std::span<const Row<Call>> table() {
  static_assert(Table<Call>::rows.back().needs == 0 && Table<Call>::rows.back().suits == nullptr);
  return Table<Call>::rows;
}

template <class Call>
Shape shape_of(const Subteam& subteam, const Call& call) {
  Shape shape = measure(subteam, call);
  if (const Spread* spread = subteam.spread()) {
    shape.properties |= property_if(spread->hosts != nullptr, two_levels) |
                        property_if(spread->oversubscribed, oversubscribed) |
                        property_if(spread->networked, networked);
  }
  shape.properties |= property_if(subteam.on_one_host(), one_host);
  if (const shm::Provider* provider = subteam.provider()) {
    shape.properties |= property_if(provider->offers_stages(), staged) |
                        property_if(provider->offers_flat() && fits_flat(call, shape.ranks), flat);
  }
  return shape;
}

#define WEFT_SELECT_FOR(Call)                           \
  template std::span<const Row<Call>> table<Call>();    \
  template Shape shape_of(const Subteam&, const Call&); \
  void perform(const Subteam& subteam, const Call& call) { dispatch(subteam, call); }

WEFT_SELECT_FOR(Barrier)
WEFT_SELECT_FOR(Bcast)
WEFT_SELECT_FOR(Gather)
WEFT_SELECT_FOR(Scatter)
WEFT_SELECT_FOR(Allgather)
WEFT_SELECT_FOR(Alltoall)
WEFT_SELECT_FOR(Reduce)
WEFT_SELECT_FOR(Allreduce)
WEFT_SELECT_FOR(ReduceScatter)
WEFT_SELECT_FOR(Scan)

}  // namespace weft::coll
