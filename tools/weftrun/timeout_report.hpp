#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/weftrun/rank_server.hpp"

namespace weft::weftrun {

// Whether every connected rank has answered the request for reports.
bool all_have_reported(const RankServer& server);

// What each rank is doing. A rank has a wait status once its process has ended.
std::vector<std::string> describe_ranks(const RankServer& server,
                                        const std::vector<std::optional<int>>& wait_statuses,
                                        HangCause cause);

}  // namespace weft::weftrun
