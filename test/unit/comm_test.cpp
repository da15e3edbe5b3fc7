#include <catch2/catch.hpp>

#include <algorithm>
#include <climits>
#include <functional>
#include <numeric>
#include <random>
#include <vector>

#include "core/comm/dims.hpp"
#include "core/comm/group.hpp"
#include "core/comm/process_topology.hpp"
#include "core/p2p/match/envelope.hpp"

namespace weft {
namespace {

using Peers = std::vector<PeerId>;
using Ints = std::vector<int>;

Ref<Group> group_of(const Peers& peers) {
  return make_ref<Group>(make_ref<PeerList>(peers), nullptr);
}

Peers members(const Ref<Group>& group) {
  Peers peers;
  for (int rank = 0; rank < group->size(); ++rank) peers.push_back(group->peer(rank));
  return peers;
}

Peers shuffled(std::mt19937& random, std::size_t among, std::size_t count) {
  Peers peers(among);
  std::iota(peers.begin(), peers.end(), 0);
  std::ranges::shuffle(peers, random);
  peers.resize(count);
  return peers;
}

Peers filtered(Peers peers, const Peers& other, bool in_other) {
  std::erase_if(peers,
                [&](PeerId peer) { return (std::ranges::count(other, peer) > 0) != in_other; });
  return peers;
}

ErrorClass error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.error_class();
  }
  return ErrorClass::success;
}

Ints dimensions(int nodes, Ints lengths) {
  fill_dimensions(nodes, lengths);
  return lengths;
}

// The least difference between the ends of a falling sequence that goes on from `last`.
int least_spread(int rest, int open, int first, int last) {
  if (open == 0) return rest == 1 ? first - last : INT_MAX;
  int best = INT_MAX;
  for (int factor = 1; factor <= std::min(rest, last); ++factor) {
    if (rest % factor != 0) continue;
    best = std::min(best, least_spread(rest / factor, open - 1, std::max(first, factor), factor));
  }
  return best;
}

TEST_CASE("set operations on groups agree with a naive model") {
  std::mt19937 random(7);
  for (int round = 0; round < 500; ++round) {
    const Peers left = shuffled(random, 6, random() % 7);
    const Peers right = shuffled(random, 6, random() % 7);
    CAPTURE(left, right);
    const auto first = group_of(left);
    const auto second = group_of(right);

    Peers both = left;
    for (const PeerId peer : filtered(right, left, false)) both.push_back(peer);
    CHECK(members(unite(*first, *second)) == both);
    CHECK(members(intersect(*first, *second)) == filtered(left, right, true));
    CHECK(members(subtract(*first, *second)) == filtered(left, right, false));

    const bool similar = std::ranges::is_permutation(left, right);
    const Likeness unless_same = similar ? Likeness::similar : Likeness::unequal;
    CHECK(compare(*first, *second) == (left == right ? Likeness::identical : unless_same));

    for (int rank = 0; rank < first->size(); ++rank) {
      const auto found = std::ranges::find(right, left[rank]);
      CHECK(translate_rank(*first, rank, *second) ==
            (found == right.end() ? undefined : found - right.begin()));
    }
  }
}

TEST_CASE("ranks and ranges pick members") {
  const auto group = group_of({10, 11, 12, 13, 14, 15, 16});
  CHECK(members(include(*group, Ints{5, 0, 2})) == Peers{15, 10, 12});
  CHECK(members(exclude(*group, Ints{5, 0, 2})) == Peers{11, 13, 14, 16});
  const std::vector<RankRange> ranges{{6, 1, -2}, {1, 1, INT_MAX}, {3, 100, 99}};
  CHECK(members(include_ranges(*group, ranges)) == Peers{16, 14, 12, 11, 13});
  CHECK(members(exclude_ranges(*group, ranges)) == Peers{10, 15});
  CHECK(translate_rank(*group, proc_null, *group) == proc_null);
  CHECK(include(*group, {})->size() == 0);
  CHECK(subtract(*group, *group)->size() == 0);
}

TEST_CASE("bad ranks and ranges are refused") {
  const auto group = group_of({0, 1, 2});
  const auto range_error = [&](std::vector<RankRange> ranges) {
    return error_of([&] { include_ranges(*group, ranges); });
  };
  CHECK(error_of([&] { include(*group, Ints{3}); }) == ErrorClass::rank);
  CHECK(error_of([&] { exclude(*group, Ints{1, 1}); }) == ErrorClass::rank);
  CHECK(error_of([&] { translate_rank(*group, -1, *group); }) == ErrorClass::rank);
  CHECK(range_error({{0, 2, 0}}) == ErrorClass::arg);
  CHECK(range_error({{2, 0, 1}}) == ErrorClass::arg);
  CHECK(range_error({{0, INT_MAX, 1}}) == ErrorClass::rank);
  CHECK(range_error({{0, 2, 1}, {1, 1, 1}}) == ErrorClass::rank);
}

// A quadratic operation would need minutes here.
TEST_CASE("groups of half a million processes are usable") {
  std::mt19937 random(11);
  const int size = 500'000;
  const auto first = group_of(shuffled(random, size, size));
  const auto second = group_of(shuffled(random, size, size));
  CHECK(compare(*first, *second) == Likeness::similar);
  CHECK(unite(*first, *second)->size() == size);
  CHECK(intersect(*first, *second)->size() == size);
  CHECK(exclude_ranges(*first, std::vector<RankRange>{{0, size - 1, 2}})->size() == size / 2);
}

TEST_CASE("dimensions are as balanced as any factorization") {
  for (int nodes = 1; nodes <= 1500; ++nodes) {
    for (int count = 1; count <= 5; ++count) {
      const Ints lengths = dimensions(nodes, Ints(count));
      CAPTURE(nodes, lengths);
      REQUIRE(std::reduce(lengths.begin(), lengths.end(), 1, std::multiplies()) == nodes);
      REQUIRE(std::ranges::is_sorted(lengths, std::greater()));
      REQUIRE(lengths.front() - lengths.back() == least_spread(nodes, count, 1, INT_MAX));
    }
  }
}

TEST_CASE("dimensions keep given lengths, break ties upwards and reach the largest int") {
  CHECK(dimensions(6, {0, 3, 0}) == Ints{2, 3, 1});
  CHECK(dimensions(6, {2, 3}) == Ints{2, 3});
  CHECK(dimensions(1, {}).empty());
  CHECK(dimensions(360, {0, 0, 0}) == Ints{10, 6, 6});
  CHECK(dimensions(5040, {0, 0, 0}) == Ints{21, 16, 15});
  CHECK(dimensions(20, {0, 0, 0, 0}) == Ints{5, 2, 2, 1});
  CHECK(dimensions(INT_MAX, {0, 0}) == Ints{INT_MAX, 1});
  CHECK(dimensions(1 << 30, Ints(30)) == Ints(30, 2));
  CHECK(dimensions(2095133040, Ints(100'000)).front() == 19);

  CHECK(error_of([] { dimensions(7, {0, 3, 0}); }) == ErrorClass::dims);
  CHECK(error_of([] { dimensions(12, {2, 3}); }) == ErrorClass::dims);
  CHECK(error_of([] { dimensions(4, {-2, 0}); }) == ErrorClass::dims);
  CHECK(error_of([] { dimensions(0, {0}); }) == ErrorClass::arg);
}

TEST_CASE("a grid wraps on periodic axes only") {
  const Grid grid({{2, false}, {3, true}, {1, true}}, 7);
  for (int rank = 0; rank < 6; ++rank) CHECK(grid.rank_at(grid.coordinates_of(rank)) == rank);
  CHECK(grid.coordinates_of(5) == Ints{1, 2, 0});
  CHECK(grid.rank_at(Ints{1, -1, 9}) == 5);
  CHECK(grid.shift(4, 1, INT_MIN).source == 3);
  CHECK(grid.shift(4, 1, INT_MAX).destination == 5);
  CHECK(ProcessTopology(grid, 3).neighbours.sources == Ints{0, proc_null, 5, 4, 3, 3});

  CHECK(error_of([&] { grid.rank_at(Ints{2, 0, 0}); }) == ErrorClass::arg);
  CHECK(error_of([&] { grid.shift(0, 3, 1); }) == ErrorClass::arg);
  CHECK(error_of([] { Grid({{65536, false}, {65536, false}}, INT_MAX); }) == ErrorClass::arg);
}

}  // namespace
}  // namespace weft
