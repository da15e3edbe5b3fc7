#include "transports/gateway/contact.hpp"

namespace weft::gateway {

std::vector<std::byte> GatewayContact::write() const {
  dss::Buffer buffer;
  buffer.pack(destination.host).pack(destination.local).pack(std::span(destination.secret.words));
  buffer.pack(user).pack(host).pack(process);
  net::pack_endpoints(buffer, destination.endpoints);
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
  contact.destination.endpoints = net::unpack_endpoints(buffer);
  return contact;
} catch (const dss::Error&) {
  return std::nullopt;
}

}  // namespace weft::gateway
