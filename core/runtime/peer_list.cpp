#include "core/runtime/peer_list.hpp"

#include <algorithm>
#include <numeric>

#include "core/runtime/external_peers.hpp"

namespace weft {

PeerList::PeerList(std::vector<PeerId> peers, ExternalPeers* external)
    : size_(static_cast<int>(peers.size())) {
  for (const PeerId peer : peers) {
    if (external == nullptr || !external->contains(peer)) continue;
    external->hold(peer);
    external_ = external;
  }
  const auto is_gap = [](PeerId left, PeerId right) { return right != left + 1; };
  if (std::adjacent_find(peers.begin(), peers.end(), is_gap) != peers.end()) {
    listed_ = std::move(peers);
  } else if (!peers.empty()) {
    first_ = peers.front();
  }
}

PeerList::~PeerList() {
  for (int rank = 0; external_ != nullptr && rank < size_; ++rank) {
    if (external_->contains((*this)[rank])) external_->release((*this)[rank]);
  }
}

int PeerList::rank_of(PeerId peer) const {
  if (listed_.empty()) {
    return peer - first_ < static_cast<PeerId>(size_) ? static_cast<int>(peer - first_) : -1;
  }
  if (ranks_by_peer_.empty()) {
    ranks_by_peer_.resize(size_);
    std::iota(ranks_by_peer_.begin(), ranks_by_peer_.end(), 0);
    std::sort(ranks_by_peer_.begin(), ranks_by_peer_.end(),
              [&](int left, int right) { return listed_[left] < listed_[right]; });
  }
  const auto found = std::partition_point(ranks_by_peer_.begin(), ranks_by_peer_.end(),
                                          [&](int rank) { return listed_[rank] < peer; });
  return found != ranks_by_peer_.end() && listed_[*found] == peer ? *found : -1;
}

}  // namespace weft
