#pragma once

#include <string_view>

namespace weft::profile {

// Whether all members of the call's communicator, window or file make it together.
bool is_collective_call(std::string_view call);

}  // namespace weft::profile
