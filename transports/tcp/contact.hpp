#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/runtime/modex.hpp"
#include "transports/net/address.hpp"
#include "transports/net/socket.hpp"

namespace weft::tcp {

// Changes whenever the bytes on a connection do.
inline constexpr std::uint32_t wire_version = 1;

inline constexpr std::size_t max_listeners = 16;

// Listens on the first `max_listeners` of the addresses that allow it. Throws if none does.
std::vector<net::Socket> listen_on(std::span<const net::Address> addresses);

// What a process publishes so that its peers can connect to it.
struct TcpContact {
  std::uint32_t version = wire_version;
  std::string host;  // for messages only: it is never resolved
  std::vector<net::SocketAddress> endpoints;

  void publish(Modex& modex, std::string_view key = "tcp") const;
  // Empty if the peer does not use TCP. A contact of another version has only that member.
  static std::optional<TcpContact> of(PeerId peer, Modex& modex, std::string_view key = "tcp");
};

}  // namespace weft::tcp
