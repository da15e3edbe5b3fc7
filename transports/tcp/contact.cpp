#include "transports/tcp/contact.hpp"

#include "core/base/error.hpp"

namespace weft::tcp {

std::vector<net::Socket> listen_on(std::span<const net::Address> addresses) {
  std::vector<net::Socket> listeners;
  for (const net::Address& address : addresses) {
    if (listeners.size() == max_listeners) break;
    // An IPv6 address cannot be bound while it is tentative.
    if (net::Socket listener = net::Socket::listen(address))
      listeners.push_back(std::move(listener));
  }
  if (listeners.empty()) fail_system("listen for TCP connections");
  return listeners;
}

void TcpContact::publish(Modex& modex, std::string_view key) const {
  dss::Buffer buffer;
  buffer.pack(version).pack(host);
  net::pack_endpoints(buffer, endpoints);
  modex.put(Space::runtime, key, buffer.bytes());
}

std::optional<TcpContact> TcpContact::of(PeerId peer, Modex& modex, std::string_view key) try {
  const auto bytes = modex.get(peer, Space::runtime, key);
  if (!bytes) return std::nullopt;
  dss::Buffer buffer(*bytes);
  TcpContact contact;
  contact.version = buffer.unpack<std::uint32_t>();
  if (contact.version != wire_version) return contact;
  contact.host = buffer.unpack<std::string>();
  contact.endpoints = net::unpack_endpoints(buffer);
  return contact;
} catch (const dss::Error& error) {
  fail(ErrorClass::intern, "the TCP addresses of peer {} are damaged: {}", peer, error.what());
}

}  // namespace weft::tcp
