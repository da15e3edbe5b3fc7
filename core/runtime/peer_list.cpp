#include "core/runtime/peer_list.hpp"

#include <algorithm>
#include <numeric>

#include "core/runtime/external_peers.hpp"

namespace weft {

PeerList::PeerList(PeerId first, int size) : first_(first), size_(size) { hold_external_peers(); }

PeerList::PeerList(std::vector<PeerId> peers) : size_(static_cast<int>(peers.size())) {
  const auto is_gap = [](PeerId left, PeerId right) { return right != left + 1; };
  if (std::adjacent_find(peers.begin(), peers.end(), is_gap) != peers.end()) {
    listed_ = std::move(peers);
  } else if (!peers.empty()) {
    first_ = peers.front();
  }
  hold_external_peers();
}

PeerList::~PeerList() {
  for (int rank = 0; has_external_peers_ && rank < size_; ++rank) {
    if (process_job->external_peers().contains((*this)[rank]))
      process_job->external_peers().release((*this)[rank]);
  }
}

void PeerList::hold_external_peers() {
  if (process_job == nullptr || size_ == 0) return;
  ExternalPeers& external_peers = process_job->external_peers();
  if (listed_.empty() && !external_peers.contains((*this)[size_ - 1])) return;
  for (int rank = 0; rank < size_; ++rank) {
    if (!external_peers.contains((*this)[rank])) continue;
    external_peers.hold((*this)[rank]);
    has_external_peers_ = true;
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
