#pragma once

#include "transports/gateway/authenticator.hpp"
#include "transports/gateway/line.hpp"

namespace weft::gateway {

// Gateway::open_port. Each port has listeners of its own, so that the kernel refuses callers once
// it is closed, whatever its process is doing.
Ref<Port> make_port(GatewayContext& gateway, XmpiHost& host, Authenticator& process,
                    const PortOptions& options);

// The addresses of this host that WEFT_INTERFACE allows, without loopback.
std::vector<net::Address> outward_addresses();

}  // namespace weft::gateway
