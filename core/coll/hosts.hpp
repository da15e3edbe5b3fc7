#pragma once

#include <memory>
#include <span>

#include "core/runtime/host_map.hpp"

namespace weft {
class Team;
}

namespace weft::coll {

// Where a team's ranks run. Every member finds the same.
struct Spread {
  static Spread of(const Team& team);
  static Spread of(std::span<const HostId> id_by_rank);

  // Null unless the team spans hosts and some host has several members.
  std::shared_ptr<const HostMap> hosts;
  bool one_host = false;        // and one job
  bool oversubscribed = false;  // it outnumbers that host's cores
  bool networked = false;       // on one host, but with no transport in shared memory
};

}  // namespace weft::coll
