#pragma once

#include "core/p2p/protocol/endpoint.hpp"

namespace weft {

class Engine;

// Gives this process's statistics to the launcher monitor, or logs them if there is none.
void report_usage(Engine& engine, Clock::duration since_start);

}  // namespace weft
