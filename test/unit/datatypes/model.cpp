#include "test/unit/datatypes/model.hpp"

#include <fmt/ranges.h>

#include <cstring>
#include <functional>

namespace weft::test {
namespace {

constexpr std::size_t most_entries_to_build_on = 200;

template <class Value>
struct Pair {
  Value value;
  int index;
};

Count index_offset(Basic pair) {
  if (pair == Basic::short_int) return offsetof(Pair<short>, index);
  if (pair == Basic::double_int) return offsetof(Pair<double>, index);
  if (pair == Basic::long_double_int) return offsetof(Pair<long double>, index);
  return offsetof(Pair<int>, index);
}

// The items of an array, in memory order, whose index in every dimension is wanted.
TypeMap array_map(const TypeMap& old, const Counts& sizes, Order order,
                  const std::function<bool(std::size_t, Count)>& wanted) {
  Count items = 1;
  for (const Count size : sizes) items *= size;
  TypeMap map;
  for (Count item = 0; item < items; ++item) {
    bool taken = true;
    Count rest = item;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const std::size_t dimension = order == Order::fortran ? i : sizes.size() - 1 - i;
      taken = taken && wanted(dimension, rest % sizes[dimension]);
      rest /= sizes[dimension];
    }
    if (taken) map.append(old, item * old.extent());
  }
  map.lb_marker = 0;
  map.ub_marker = items * old.extent();
  return map;
}

}  // namespace

void TypeMap::append(const TypeMap& other, Count displacement, Count copies) {
  const Count low = other.lb();
  const Count high = other.ub();
  auto& lowest = other.lb_marker ? lb_marker : members_lb;
  auto& highest = other.ub_marker ? ub_marker : members_ub;
  for (Count i = 0; i < copies; ++i, displacement += high - low) {
    for (const Entry& entry : other.entries) {
      entries.push_back({entry.basic, entry.displacement + displacement});
    }
    if (other.lb_marker || !other.is_marker)
      lowest = std::min(lowest.value_or(INT64_MAX), low + displacement);
    if (other.ub_marker || !other.is_marker)
      highest = std::max(highest.value_or(INT64_MIN), high + displacement);
  }
}

Count TypeMap::true_lb() const {
  Count low = entries.empty() ? 0 : INT64_MAX;
  for (const Entry& entry : entries) low = std::min(low, entry.displacement);
  return low;
}

Count TypeMap::true_ub() const {
  Count high = entries.empty() ? 0 : INT64_MIN;
  for (const Entry& entry : entries) {
    high = std::max(high, entry.displacement + info_of(entry.basic).size);
  }
  return high;
}

Count TypeMap::lb() const { return lb_marker.value_or(members_lb.value_or(0)); }

Count TypeMap::ub() const {
  if (ub_marker) return *ub_marker;
  const Count low = lb();
  int alignment = 1;
  for (const Entry& entry : entries) {
    alignment = std::max(alignment, info_of(entry.basic).alignment);
  }
  Count high = members_ub.value_or(true_ub());
  while ((high - low) % alignment != 0) ++high;
  return high;
}

Counts TypeMap::bytes(Count count) const {
  TypeMap all;
  all.append(*this, 0, count);
  Counts places;
  for (const Entry& entry : all.entries) {
    for (int i = 0; i < info_of(entry.basic).size; ++i) places.push_back(entry.displacement + i);
  }
  return places;
}

Bytes Generator::noise(Count size) {
  Bytes bytes(static_cast<std::size_t>(size) + 8);
  for (Count i = 0; i < size; i += 8) {
    const std::uint64_t word = random_();
    std::memcpy(bytes.data() + i, &word, sizeof word);
  }
  bytes.resize(static_cast<std::size_t>(size));
  return bytes;
}

Sample Generator::sample(int depth, std::optional<Basic> only) {
  if (depth == 0) return leaf(only);
  const Count shape = between(0, 11);
  if (shape < 3) return structure(depth, only);
  Sample old = sample(depth - 1, only);
  if (old.map.entries.size() > most_entries_to_build_on) return old;
  if (shape < 6) return strided(old);
  if (shape < 8) return listed(old);
  if (shape < 10) return resized(old);
  return shape == 10 ? subarray(old) : darray(old);
}

Sample Generator::leaf(std::optional<Basic> only) {
  static const std::vector choices{Basic::char_,     Basic::short_,     Basic::int_,
                                   Basic::double_,   Basic::integer16,  Basic::c_float_complex,
                                   Basic::short_int, Basic::double_int, Basic::two_int};
  const Basic basic = only.value_or(choices[between(0, std::ssize(choices) - 1)]);
  const BasicInfo& info = info_of(basic);
  Sample sample{&predefined(basic), {}, info.name};
  if (info.family == Family::marker) {
    (basic == Basic::lb ? sample.map.lb_marker : sample.map.ub_marker) = 0;
    sample.map.is_marker = true;
    return sample;
  }
  sample.map.entries.push_back({info.value, 0});
  if (info.family == Family::pair) sample.map.entries.push_back({info.index, index_offset(basic)});
  return sample;
}

Sample Generator::strided(const Sample& old) {
  const Count count = between(0, 9) == 0 ? between(0, 20) : between(1, 4);
  const Count length = between(0, 9) == 0 ? between(0, 12) : between(1, 2);
  const Count form = between(0, 3);
  TypeMap map;
  if (form == 0) {
    map.append(old.map, 0, count);
    const TypeRef type = count == 1 ? make_dup(*old.type) : make_contiguous(count, *old.type);
    return {type, map, text("contiguous({}, {})", count, old.text)};
  }
  const Count unit = form == 1 ? 1 : old.map.extent();
  const Count stride = form == 1 ? between(-100, 200) : between(-5, 8);
  for (Count i = 0; i < count; ++i) map.append(old.map, i * stride * unit, length);
  const auto make = form == 1 ? make_hvector : make_vector;
  return {make(count, length, stride, *old.type, Form::plain), map,
          text("vector({}, {}, {} * {}, {})", count, length, stride, unit, old.text)};
}

Sample Generator::listed(const Sample& old) {
  const bool in_bytes = between(0, 2) == 0;
  const bool alike = between(0, 1) == 0;
  const bool even = between(0, 3) == 0;
  const Count unit = in_bytes ? 1 : old.map.extent();
  const Count length = between(1, 2);
  const Count gap = between(-4, 4) * (in_bytes ? 20 : 1);
  Counts lengths;
  Counts places;
  TypeMap map;
  const bool is_long = old.map.entries.size() < 4 && between(0, 1) == 0;
  const Count longest = is_long && between(0, 1) == 0 ? 12 : 3;
  const Count shortest = is_long ? between(0, 2) : 0;
  // Out of ten blocks, so many start where the one before has ended.
  const Count adjacent = is_long && !even ? between(0, 10) : 0;
  Count end = 0;
  for (Count blocks = between(0, is_long ? 70 : 14); blocks > 0; --blocks) {
    lengths.push_back(alike ? length : between(shortest, longest));
    const Count anywhere = is_long ? end + between(1, 3) : between(-20, 40) * (in_bytes ? 7 : 1);
    places.push_back(even ? blocks * gap : (between(0, 9) < adjacent ? end : anywhere));
    end = places.back() + lengths.back() * (in_bytes ? old.map.extent() : 1);
    map.append(old.map, places.back() * unit, lengths.back());
  }
  const auto make_alike = in_bytes ? make_hindexed_block : make_indexed_block;
  const auto make = in_bytes ? make_hindexed : make_indexed;
  return {alike ? make_alike(length, places, *old.type, Form::plain)
                : make(lengths, places, *old.type, Form::plain),
          map, text("indexed({}, {} * {}, {})", lengths, places, unit, old.text)};
}

Sample Generator::structure(int depth, std::optional<Basic> only) {
  Counts lengths;
  Counts places;
  std::vector<TypeRef> types;
  TypeMap map;
  std::string members;
  const Count most = depth == 1 && between(0, 7) == 0 ? 50 : 4;
  for (Count blocks = between(1, most); blocks > 0; --blocks) {
    const Sample member = between(0, 11) == 0
                              ? leaf(between(0, 1) == 0 ? Basic::lb : Basic::ub)
                              : sample(static_cast<int>(between(0, depth - 1)), only);
    const Count adjacent = map.true_ub() - member.map.true_lb();
    lengths.push_back(between(0, 7) == 0 ? 0 : between(1, 3));
    places.push_back(between(0, 3) == 0 ? between(-200, 200) : adjacent + 4 * between(0, 1));
    types.push_back(member.type);
    map.append(member.map, places.back(), lengths.back());
    members += ", " + member.text;
  }
  return {make_struct(lengths, places, types), map,
          text("struct({}, {}{})", lengths, places, members)};
}

Sample Generator::resized(const Sample& old) {
  const Count span = old.map.true_ub() - old.map.true_lb();
  const Counts extents{0, span, span, -span, old.type->size(), span + 3, between(-50, 50)};
  const Count extent = extents[between(0, std::ssize(extents) - 1)];
  const Count lb = between(-16, 16);
  return {make_resized(*old.type, lb, extent),
          {old.map.entries, lb, lb + extent, {}, {}},
          text("resized({}, {}, {})", lb, extent, old.text)};
}

Sample Generator::subarray(const Sample& old) {
  Counts sizes;
  Counts subsizes;
  Counts starts;
  for (Count dimensions = between(1, 3); dimensions > 0; --dimensions) {
    sizes.push_back(between(1, 4));
    subsizes.push_back(between(between(0, 9) == 0 ? 0 : 1, sizes.back()));
    starts.push_back(between(0, sizes.back() - subsizes.back()));
  }
  const auto order = static_cast<Order>(between(0, 1));
  const auto inside = [&](std::size_t d, Count i) {
    return i >= starts[d] && i < starts[d] + subsizes[d];
  };
  return {make_subarray(sizes, subsizes, starts, order, *old.type),
          array_map(old.map, sizes, order, inside),
          text("subarray({}, {}, {}, {}, {})", sizes, subsizes, starts, int(order), old.text)};
}

Sample Generator::darray(const Sample& old) {
  std::vector<Spread> spreads;
  Counts sizes;
  Counts blocks;
  Counts grid;
  Counts mine;
  Count processes = 1;
  Count rank = 0;
  const Count dimensions = between(1, 3);
  for (Count d = 0; d < dimensions; ++d) {
    Spread spread{between(1, 15 / dimensions), static_cast<Distribution>(between(0, 2)), {}, 1};
    if (spread.distribution != Distribution::none) spread.processes = between(1, 3);
    Count block = (spread.size + spread.processes - 1) / spread.processes;
    if (spread.distribution == Distribution::cyclic) block = 1;
    if (between(0, 1) == 0) spread.block_size = block += between(0, 2);
    spreads.push_back(spread);
    sizes.push_back(spread.size);
    blocks.push_back(block);
    grid.push_back(spread.processes);
    mine.push_back(between(0, spread.processes - 1));
    processes *= spread.processes;
    rank = rank * spread.processes + mine.back();
  }
  const auto order = static_cast<Order>(between(0, 1));
  const auto owned = [&](std::size_t d, Count i) { return i / blocks[d] % grid[d] == mine[d]; };
  return {
      make_darray(processes, rank, spreads, order, *old.type),
      array_map(old.map, sizes, order, owned),
      text("darray({}, {}, {} of {}, {}, {})", sizes, blocks, mine, grid, int(order), old.text)};
}

}  // namespace weft::test
