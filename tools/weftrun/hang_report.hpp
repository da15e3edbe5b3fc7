#pragma once

#include <map>
#include <string>
#include <vector>

#include "tools/weftrun/rank_server.hpp"

namespace weft::weftrun {

// What each rank is doing, from the hang reports of the latest round. `running` lists the ranks
// whose processes have not ended.
std::vector<std::string> describe_ranks(const RankServer& server, const std::vector<int>& running);

// Names the mistakes that the ranks' collective calls show, in a job that is deadlocked.
std::vector<std::string> describe_mismatches(const std::map<int, HangReport>& hang_reports);

}  // namespace weft::weftrun
