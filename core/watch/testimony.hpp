#pragma once

#include "core/p2p/progress/engine.hpp"
#include "core/runtime/overseer.hpp"

namespace weft {

// Describes the waits of a stall. It must run on the thread of the first.
Testimony describe_stall(Engine& engine, const Stall& stall);

}  // namespace weft
