#include "transports/detector/partners.hpp"

#include <algorithm>
#include <optional>

namespace weft::detector {
namespace {

std::optional<PeerId> first_present(std::span<const int> ranks, std::size_t from,
                                    const std::function<bool(PeerId)>& is_gone) {
  for (std::size_t step = 0; step < ranks.size(); ++step) {
    const auto peer = static_cast<PeerId>(ranks[(from + step) % ranks.size()]);
    if (!is_gone(peer)) return peer;
  }
  return std::nullopt;
}

}  // namespace

std::set<PeerId> partners_of(int rank, const HostMap& hosts,
                             const std::function<bool(PeerId)>& is_gone) {
  const int own = hosts.host_of(rank);
  const std::span<const int> here = hosts.ranks_of(own);
  const auto place = static_cast<std::size_t>(std::ranges::lower_bound(here, rank) - here.begin());

  std::set<PeerId> partners;
  // Returns whether the host has a rank left.
  const auto add_counterparts = [&](int host) {
    const std::span<const int> there = hosts.ranks_of(host);
    for (std::size_t next = place % there.size(); next < there.size(); next += here.size()) {
      const std::optional<PeerId> peer = first_present(there, next, is_gone);
      if (!peer) return false;
      partners.insert(*peer);
    }
    return true;
  };
  for (const int side : {1, -1}) {
    for (int distance = 1; distance < hosts.count(); distance *= 2) {
      int reach = distance;
      while (reach < hosts.count() &&
             !add_counterparts((own + (side * reach) + hosts.count()) % hosts.count()))
        ++reach;
    }
  }
  return partners;
}

}  // namespace weft::detector
