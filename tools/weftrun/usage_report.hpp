#pragma once

#include <string>
#include <vector>

#include "tools/weftrun/rank_server.hpp"

namespace weft::weftrun {

// The tables of --stats. Empty if no rank has given an account.
std::vector<std::string> describe_usage(const RankServer& server);

}  // namespace weft::weftrun
