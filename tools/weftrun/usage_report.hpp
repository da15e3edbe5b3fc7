#pragma once

#include <string>
#include <vector>

#include "core/profile/profile_reporter.hpp"
#include "tools/weftrun/rank_server.hpp"

namespace weft::weftrun {

// The tables of --stats. Empty if no rank has given an account.
std::vector<std::string> describe_usage(const RankServer& server);

// For --trace. Ranks may run in other folders, so they get the full path.
void ask_for_trace(const std::string& file);
profile::Publication publish_profiles(const RankServer& server, const std::string& trace_path);

}  // namespace weft::weftrun
