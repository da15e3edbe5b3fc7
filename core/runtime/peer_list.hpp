#pragma once

#include <utility>
#include <vector>

#include "core/runtime/peer.hpp"
#include "datatypes/counted.hpp"

namespace weft {

class ExternalPeers;

// The peer behind each rank of a group. A run of consecutive peers, such as a whole job, takes no
// memory for its members.
class PeerList : public Counted {
 public:
  // Ranks of this job.
  PeerList(PeerId first, int size) : first_(first), size_(size) {}
  // `external` has the members that belong to other jobs; it may be null if there are none.
  explicit PeerList(std::vector<PeerId> peers, ExternalPeers* external = nullptr);
  ~PeerList() override;

  int size() const { return size_; }
  PeerId operator[](int rank) const { return listed_.empty() ? first_ + rank : listed_[rank]; }
  // The rank of `peer`, or -1 if it is no member.
  int rank_of(PeerId peer) const;
  // Whether some member belongs to another job. Such members stay connected while the list lives.
  bool has_external_peers() const { return external_ != nullptr; }
  // Null if there is no such member.
  ExternalPeers* external_peers() const { return external_; }

 private:
  ExternalPeers* external_ = nullptr;
  PeerId first_ = 0;
  int size_;
  std::vector<PeerId> listed_;
  mutable std::vector<int> ranks_by_peer_;  // sorted on first use
};

}  // namespace weft
