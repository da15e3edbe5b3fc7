#pragma once

#include <map>
#include <vector>

#include "core/runtime/peer.hpp"
#include "core/watch/call_sites.hpp"

namespace weft::check {

// One side of a finding.
struct Place {
  PeerId rank = 0;
  SiteId site = 0;
};

// Numbers the sites that this process's checker has met, its peers' included.
class Sites {
 public:
  SiteId intern(CallSite site) {
    const auto [entry, is_new] = ids_.try_emplace(std::move(site), sites_.size());
    if (is_new) sites_.push_back(&entry->first);
    return entry->second;
  }
  const CallSite& operator[](SiteId id) const { return *sites_[id]; }

 private:
  std::map<CallSite, SiteId> ids_;
  std::vector<const CallSite*> sites_;
};

}  // namespace weft::check
