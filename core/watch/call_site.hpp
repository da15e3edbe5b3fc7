#pragma once

#include "core/runtime/overseer.hpp"

namespace weft {

// The MPI call that this thread is in. It is read from the stack, so calls need not record it.
CallSite find_call_site();

}  // namespace weft
