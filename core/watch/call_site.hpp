#pragma once

#include "core/runtime/launchers/launcher_monitor.hpp"

namespace weft {

// The MPI call that this thread is in. It is read from the stack, so calls need not record it.
CallSite find_call_site();

}  // namespace weft
