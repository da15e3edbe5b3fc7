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
  // Both give null if there is one host, or one for each rank: then there is one level only.
  static std::unique_ptr<const Hosts> of(const Team& team);
  static std::unique_ptr<const Hosts> of(std::span<const std::uint64_t> id_by_rank);

  std::vector<int> host_of;               // by rank
  std::vector<std::vector<int>> members;  // by host, in rank order
  std::vector<int> leaders;               // the lowest rank of each host
  bool consecutive = true;                // each host's ranks follow one another
};

// Whether the team is a part of one job on one host, and outnumbers that host's cores. Every member
// gets the same answer.
bool outnumbers_cores(const Team& team);

}  // namespace weft::coll
