#pragma once

#include <functional>
#include <set>

#include "core/runtime/host_map.hpp"
#include "core/runtime/peer.hpp"

namespace weft::detector {

// The ranks on other hosts that a rank watches: its counterparts on the hosts at each power of two
// on either side. So every rank is watched from another host, and all ranks of a lost host are
// missed at once. A rank that is gone gives way to the next on its host, and a host to the next.
std::set<PeerId> partners_of(int rank, const HostMap& hosts,
                             const std::function<bool(PeerId)>& is_gone);

}  // namespace weft::detector
