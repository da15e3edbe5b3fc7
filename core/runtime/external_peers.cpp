#include "core/runtime/external_peers.hpp"

namespace weft {

std::optional<PeerId> ExternalPeers::find(const ProcessName& name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? std::nullopt : std::optional(found->second);
}

PeerId ExternalPeers::admit(const ProcessName& name, HostId host) {
  if (const auto known = find(name)) return *known;
  if (vacant_.empty()) {
    vacant_.push_back(first_ + static_cast<PeerId>(entries_.size()));
    entries_.emplace_back();
  }
  const PeerId external_peer = vacant_.back();
  vacant_.pop_back();
  entries_[external_peer - first_] = {.name = name, .host = host};
  by_name_.emplace(name, external_peer);
  list_as_unheld(external_peer);
  return external_peer;
}

void ExternalPeers::release(PeerId external_peer) {
  if (--entries_[external_peer - first_].holds == 0) list_as_unheld(external_peer);
}

void ExternalPeers::list_as_unheld(PeerId external_peer) {
  if (!std::exchange(entries_[external_peer - first_].listed, true))
    unheld_.push_back(external_peer);
}

void ExternalPeers::forget(PeerId external_peer) {
  by_name_.erase(name_of(external_peer));
  vacant_.push_back(external_peer);
}

}  // namespace weft
