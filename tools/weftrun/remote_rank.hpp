#pragma once

#include <string_view>

#include "tools/weftrun/options.hpp"

// Other launchers differ in what they can be told. For the rest, they start weftrun itself as each
// rank, and it binds, reports and routes output there just as it does on one host.
namespace weft::weftrun {

inline constexpr const char* remote_rank_option = "--as-rank";

// Takes from `options` what is to be done at each rank. Returns the words that do it, to go before
// weft-exec; none if there is nothing to do. `launcher` is a name in WEFT_LAUNCHERS.
Command delegate_to_ranks(Options& options, std::string_view launcher);

// `arguments` are those words after the option, and then the rank's command.
int run_remote_rank(const Command& arguments);

}  // namespace weft::weftrun
