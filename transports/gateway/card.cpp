#include "transports/gateway/card.hpp"

#include "datatypes/dss/dss.hpp"

namespace weft::gateway {

std::vector<std::byte> Card::write() const {
  dss::Buffer buffer;
  buffer.pack(destination.host).pack(destination.local).pack(std::span(destination.secret.words));
  buffer.pack(user).pack(host).pack(process);
  for (const auto& [address, port] : destination.endpoints)
    buffer.pack(std::span(address.bytes)).pack(port);
  return {buffer.bytes().begin(), buffer.bytes().end()};
}

std::optional<Card> Card::read(std::span<const std::byte> bytes) try {
  dss::Buffer buffer(bytes);
  Card card;
  card.destination.host = buffer.unpack<HostId>();
  card.destination.local = buffer.unpack<LocalAddress>();
  buffer.unpack(std::span(card.destination.secret.words));
  card.user = buffer.unpack<uid_t>();
  card.host = buffer.unpack<std::string>();
  card.process = buffer.unpack<pid_t>();
  while (buffer.unread() > 0) {
    tcp::SocketAddress& endpoint = card.destination.endpoints.emplace_back();
    buffer.unpack(std::span(endpoint.address.bytes));
    endpoint.port = buffer.unpack<std::uint16_t>();
  }
  return card;
} catch (const dss::Error&) {
  return std::nullopt;
}

}  // namespace weft::gateway
