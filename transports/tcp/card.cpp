#include "transports/tcp/card.hpp"

#include "core/base/error.hpp"
#include "datatypes/dss/dss.hpp"

namespace weft::tcp {
namespace {

constexpr std::string_view key = "tcp";

}  // namespace

void Card::publish(Modex& modex) const {
  dss::Buffer buffer;
  buffer.pack(version).pack(host);
  for (const auto& [address, port] : endpoints) buffer.pack(std::span(address.bytes)).pack(port);
  modex.put(Space::runtime, key, buffer.bytes());
}

std::optional<Card> Card::of(PeerId peer, Modex& modex) try {
  const auto bytes = modex.get(peer, Space::runtime, key);
  if (!bytes) return std::nullopt;
  dss::Buffer buffer(*bytes);
  Card card;
  card.version = buffer.unpack<std::uint32_t>();
  if (card.version != wire_version) return card;
  card.host = buffer.unpack<std::string>();
  while (buffer.unread() > 0) {
    SocketAddress& endpoint = card.endpoints.emplace_back();
    buffer.unpack(std::span(endpoint.address.bytes));
    endpoint.port = buffer.unpack<std::uint16_t>();
  }
  return card;
} catch (const dss::Error& error) {
  fail(ErrorClass::intern, "the TCP addresses of peer {} are damaged: {}", peer, error.what());
}

}  // namespace weft::tcp
