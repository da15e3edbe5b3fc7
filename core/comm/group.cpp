#include "core/comm/group.hpp"

#include <cstdint>
#include <vector>

#include "core/p2p/match/envelope.hpp"

namespace weft {
namespace {

// The peers are members of `group`.
Ref<Group> group_of(std::vector<PeerId> peers, const Group& group) {
  return make_ref<Group>(make_ref<PeerList>(std::move(peers), group.peers()->external_peers()),
                         group.session());
}

template <class Test>
std::vector<PeerId> members_where(const Group& group, Test keeps_rank) {
  std::vector<PeerId> peers;
  for (int rank = 0; rank < group.size(); ++rank) {
    if (keeps_rank(rank)) peers.push_back(group.peer(rank));
  }
  return peers;
}

std::vector<PeerId> members_outside(const Group& group, const Group& other) {
  return members_where(group, [&](int rank) { return !other.contains(group.peer(rank)); });
}

void check_rank(const Group& group, std::int64_t rank) {
  if (rank < 0 || rank >= group.size()) {
    fail(ErrorClass::rank, "rank {} is not in a group of {} processes", rank, group.size());
  }
}

// Which ranks of the group the list names.
std::vector<bool> mark(const Group& group, std::span<const int> ranks) {
  std::vector<bool> named(group.size());
  for (const int rank : ranks) {
    check_rank(group, rank);
    if (named[rank]) fail(ErrorClass::rank, "rank {} is listed twice", rank);
    named[rank] = true;
  }
  return named;
}

std::vector<int> expand(const Group& group, std::span<const RankRange> ranges) {
  std::vector<int> ranks;
  for (const auto& [first, last, stride] : ranges) {
    if (stride == 0 || (stride > 0 ? first > last : first < last)) {
      fail(ErrorClass::arg, "a stride of {} does not lead from rank {} to rank {}", stride, first,
           last);
    }
    for (std::int64_t rank = first; stride > 0 ? rank <= last : rank >= last; rank += stride) {
      check_rank(group, rank);
      ranks.push_back(static_cast<int>(rank));
    }
    // Such a list repeats a rank, which `mark` reports.
    if (std::ssize(ranks) > group.size()) break;
  }
  return ranks;
}

}  // namespace

int Group::rank_of(PeerId peer) const {
  const int rank = peers_->rank_of(peer);
  return rank < 0 ? undefined : rank;
}

Likeness compare(const Group& left, const Group& right) {
  if (left.peers() == right.peers()) return Likeness::identical;
  if (left.size() != right.size()) return Likeness::unequal;
  Likeness likeness = Likeness::identical;
  for (int rank = 0; rank < left.size(); ++rank) {
    if (left.peer(rank) == right.peer(rank)) continue;
    if (!right.contains(left.peer(rank))) return Likeness::unequal;
    likeness = Likeness::similar;
  }
  return likeness;
}

int translate_rank(const Group& from, int rank, const Group& to) {
  if (rank == proc_null) return proc_null;
  check_rank(from, rank);
  return to.rank_of(from.peer(rank));
}

Ref<Group> unite(const Group& first, const Group& second) {
  std::vector<PeerId> peers = members_where(first, [](int) { return true; });
  const std::vector<PeerId> added = members_outside(second, first);
  peers.insert(peers.end(), added.begin(), added.end());
  const PeerList& outward = *(first.peers()->has_external_peers() ? first : second).peers();
  return make_ref<Group>(make_ref<PeerList>(std::move(peers), outward.external_peers()),
                         (first.size() > 0 ? first : second).session());
}

Ref<Group> intersect(const Group& first, const Group& second) {
  const auto is_shared = [&](int rank) { return second.contains(first.peer(rank)); };
  return group_of(members_where(first, is_shared), first);
}

Ref<Group> subtract(const Group& first, const Group& second) {
  return group_of(members_outside(first, second), first);
}

Ref<Group> include(const Group& group, std::span<const int> ranks) {
  mark(group, ranks);
  std::vector<PeerId> peers;
  peers.reserve(ranks.size());
  for (const int rank : ranks) peers.push_back(group.peer(rank));
  return group_of(std::move(peers), group);
}

Ref<Group> exclude(const Group& group, std::span<const int> ranks) {
  const std::vector<bool> named = mark(group, ranks);
  return group_of(members_where(group, [&](int rank) { return !named[rank]; }), group);
}

Ref<Group> include_ranges(const Group& group, std::span<const RankRange> ranges) {
  return include(group, expand(group, ranges));
}

Ref<Group> exclude_ranges(const Group& group, std::span<const RankRange> ranges) {
  return exclude(group, expand(group, ranges));
}

}  // namespace weft
