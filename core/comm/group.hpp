#pragma once

#include <array>
#include <span>
#include <utility>

#include "core/base/object.hpp"
#include "core/comm/session.hpp"
#include "core/runtime/peer_list.hpp"

namespace weft {

// An ordered set of processes. It never changes, so communicators and handles share it.
class Group : public Object<Group> {
 public:
  static constexpr Index empty_index = 0;

  Group(Ref<const PeerList> peers, Ref<Session> session)
      : peers_(std::move(peers)), session_(std::move(session)) {}

  int size() const { return peers_->size(); }
  PeerId peer(int rank) const { return (*peers_)[rank]; }
  // `undefined` for a process that is no member.
  int rank_of(PeerId peer) const;
  bool contains(PeerId peer) const { return peers_->rank_of(peer) >= 0; }

  const Ref<const PeerList>& peers() const { return peers_; }
  // The session that the group comes from; null in the world model.
  const Ref<Session>& session() const { return session_; }

 private:
  Ref<const PeerList> peers_;
  Ref<Session> session_;
};

// In the order of MPI_IDENT, MPI_CONGRUENT, MPI_SIMILAR and MPI_UNEQUAL.
enum class Likeness { identical, congruent, similar, unequal };

// First rank, last rank and stride.
using RankRange = std::array<int, 3>;

// Each of these takes O(n log n) time in the sizes of its arguments, and checks its ranks.
Likeness compare(const Group& left, const Group& right);
// `rank` may be `proc_null`, which stays as it is.
int translate_rank(const Group& from, int rank, const Group& to);

Ref<Group> unite(const Group& first, const Group& second);
Ref<Group> intersect(const Group& first, const Group& second);
Ref<Group> subtract(const Group& first, const Group& second);

Ref<Group> include(const Group& group, std::span<const int> ranks);
Ref<Group> exclude(const Group& group, std::span<const int> ranks);
Ref<Group> include_ranges(const Group& group, std::span<const RankRange> ranges);
Ref<Group> exclude_ranges(const Group& group, std::span<const RankRange> ranges);

}  // namespace weft
