#pragma once

#include <memory>

#include "transports/gateway/context.hpp"

namespace weft::gateway {

// What lines and ports need of the gateway.
class XmpiHost {
 public:
  virtual PeerId adopt_xmpi(net::WatchedSocket socket, std::uint32_t context) = 0;

 protected:
  ~XmpiHost() = default;
};

std::unique_ptr<Line> make_line(GatewayContext& gateway, XmpiHost& host, net::WatchedSocket socket);

// Gateway::connect.
std::unique_ptr<Line> connect_to_port(GatewayContext& gateway, XmpiHost& host,
                                      std::string_view name, PortProtocol protocol,
                                      Deadline deadline);

}  // namespace weft::gateway
