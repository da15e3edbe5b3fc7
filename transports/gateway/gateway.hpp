#pragma once

#include <functional>

#include "core/base/engine_lock.hpp"
#include "core/transport/gateway.hpp"
#include "core/transport/transport.hpp"

namespace weft {

class Job;

// Polls the transport thoroughly, and then makes progress until the condition holds.
using Await = std::function<void(const std::function<bool()>& over)>;

struct OpenedGateway {
  std::unique_ptr<Transport> transport;
  Gateway& gateway;  // the same object, for use once the transport has been started
};

// The transport that reaches external peers: over shared memory on this host, and over TCP
// elsewhere. It may be added to an engine at any time.
OpenedGateway make_gateway(Job& job, EngineLock& lock, Await await);

}  // namespace weft
