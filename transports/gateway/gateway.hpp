#pragma once

#include "core/transport/gateway.hpp"

namespace weft {

class Engine;
class Job;

// Gives the engine the transport that reaches guests: over shared memory on this host, and over TCP
// elsewhere. It may be added at any time.
Gateway& add_gateway(Engine& engine, Job& job);

}  // namespace weft
