#pragma once

#include "core/runtime/launchers/launcher_monitor.hpp"

namespace weft {

class Engine;

// The traffic so far, with no times.
Usage measure_traffic(const Engine& engine);

// Gives this process's statistics to the launcher monitor, or logs them if there is none.
void report_usage(Engine& engine, const Usage& usage);

}  // namespace weft
