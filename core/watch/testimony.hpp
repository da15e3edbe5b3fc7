#pragma once

#include "core/p2p/progress/waiter.hpp"
#include "core/runtime/overseer.hpp"

namespace weft {

// Describes the waits of a lull. It must run on the thread of the first.
Testimony describe_lull(Engine& engine, const Stall& stall);

}  // namespace weft
