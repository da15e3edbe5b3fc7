#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/weftrun/hosts.hpp"

// The forms in which users name the host of each rank.
namespace weft::weftrun {

struct RankLine {
  Host host;
  std::string slots;  // as parse_slots takes them, or empty to stay unbound
};

// Open MPI's lines of "rank 0=HOST slot=1:0-2", by rank. A host "+nN" is one of `known`.
std::vector<RankLine> read_rank_file(const std::string& path, const Hosts& known);

// MPICH's "1,1,0", or blocks of "(FIRST,HOSTS,RANKS)": the number of each rank's host.
std::vector<int> parse_rank_map(std::string_view map, int hosts);

}  // namespace weft::weftrun
