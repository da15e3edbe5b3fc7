#pragma once

#include <optional>

#include "tools/weftrun/options.hpp"

namespace weft::weftrun {

// Empty if the command line asked for help or the version, which has then been printed.
std::optional<Options> parse_options(const Command& arguments);

}  // namespace weft::weftrun
