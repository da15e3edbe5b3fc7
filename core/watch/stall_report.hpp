#pragma once

#include "core/comm/process.hpp"
#include "core/p2p/progress/engine.hpp"
#include "core/watch/hang_report.hpp"

namespace weft {

// This rank's own report, on the waits of a stall. It must run on the thread of the first.
HangReport describe_stall(const Process& process, const Stall& stall);

}  // namespace weft
