#include "transports/tcp/contact.hpp"

#include "core/base/error.hpp"
#include "datatypes/dss/dss.hpp"

namespace weft::tcp {
namespace {

constexpr std::string_view key = "tcp";

}  // namespace

void TcpContact::publish(Modex& modex) const {
  dss::Buffer buffer;
  buffer.pack(version).pack(host);
  for (const auto& [address, port] : endpoints) buffer.pack(std::span(address.bytes)).pack(port);
  modex.put(Space::runtime, key, buffer.bytes());
}

std::optional<TcpContact> TcpContact::of(PeerId peer, Modex& modex) try {
  const auto bytes = modex.get(peer, Space::runtime, key);
  if (!bytes) return std::nullopt;
  dss::Buffer buffer(*bytes);
  TcpContact contact;
  contact.version = buffer.unpack<std::uint32_t>();
  if (contact.version != wire_version) return contact;
  contact.host = buffer.unpack<std::string>();
  while (buffer.unread() > 0) {
    net::SocketAddress& endpoint = contact.endpoints.emplace_back();
    buffer.unpack(std::span(endpoint.address.bytes));
    endpoint.port = buffer.unpack<std::uint16_t>();
  }
  return contact;
} catch (const dss::Error& error) {
  fail(ErrorClass::intern, "the TCP addresses of peer {} are damaged: {}", peer, error.what());
}

}  // namespace weft::tcp
