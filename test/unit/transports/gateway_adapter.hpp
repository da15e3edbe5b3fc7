#pragma once

#include "core/runtime/job.hpp"
#include "core/transport/transport.hpp"

namespace weft::test {

enum class GatewayRoute : bool { ring, stream };

// A gateway that meets the other ranks of its own job as external peers, and goes by their ranks.
// When it is destroyed it leaves, as a process does that finalizes.
std::unique_ptr<Transport> make_gateway_adapter(Job& job, GatewayRoute route);

}  // namespace weft::test
