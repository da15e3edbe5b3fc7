#include "transports/gateway/contact.hpp"

#include "datatypes/dss/dss.hpp"

namespace weft::gateway {

std::vector<std::byte> GatewayContact::write() const {
  dss::Buffer buffer;
  buffer.pack(destination.host).pack(destination.local).pack(std::span(destination.secret.words));
  buffer.pack(user).pack(host).pack(process);
  for (const auto& [address, port] : destination.endpoints)
    buffer.pack(std::span(address.bytes)).pack(port);
  return {buffer.bytes().begin(), buffer.bytes().end()};
}

std::optional<GatewayContact> GatewayContact::read(std::span<const std::byte> bytes) try {
  dss::Buffer buffer(bytes);
  GatewayContact contact;
  contact.destination.host = buffer.unpack<HostId>();
  contact.destination.local = buffer.unpack<LocalAddress>();
  buffer.unpack(std::span(contact.destination.secret.words));
  contact.user = buffer.unpack<uid_t>();
  contact.host = buffer.unpack<std::string>();
  contact.process = buffer.unpack<pid_t>();
  while (buffer.unread() > 0) {
    net::SocketAddress& endpoint = contact.destination.endpoints.emplace_back();
    buffer.unpack(std::span(endpoint.address.bytes));
    endpoint.port = buffer.unpack<std::uint16_t>();
  }
  return contact;
} catch (const dss::Error&) {
  return std::nullopt;
}

}  // namespace weft::gateway
