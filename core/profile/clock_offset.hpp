#pragma once

#include "core/profile/rank_profile.hpp"
#include "core/runtime/host_map.hpp"

namespace weft {
class Team;
}

namespace weft::profile {

// Collective over the job. The first rank of each host compares its clock with rank 0's, and tells
// the host's other ranks. The error is at most half the shortest round trip.
ClockOffset measure_clock_offset(const Team& job, int tag, const HostMap& hosts);

}  // namespace weft::profile
