#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace weft {
class Team;
}

namespace weft::coll {

// How a team's ranks are spread over hosts. Hosts are numbered in the order of their lowest ranks.
struct Hosts {
  // Null if there is one host, or one for each rank: then there is one level only.
  static std::unique_ptr<const Hosts> of(std::span<const std::uint64_t> id_by_rank);

  std::vector<int> host_of;               // by rank
  std::vector<std::vector<int>> members;  // by host, in rank order
  std::vector<int> leaders;               // the lowest rank of each host
  bool consecutive = true;                // each host's ranks follow one another
};

// Where a team's ranks run. Every member finds the same.
struct Spread {
  static Spread of(const Team& team);

  // Null unless the team spans hosts and some host has several members.
  std::unique_ptr<const Hosts> hosts;
  bool one_host = false;        // and one job
  bool oversubscribed = false;  // it outnumbers that host's cores
};

}  // namespace weft::coll
