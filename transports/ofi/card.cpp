#include "transports/ofi/card.hpp"

#include "datatypes/dss/dss.hpp"

namespace weft::ofi {
namespace {

constexpr std::string_view card_key = "ofi";

}  // namespace

void Card::publish(Modex& modex) const {
  dss::Buffer buffer;
  buffer.pack(terms).pack(address).pack(keepalive.closed);
  net::pack_endpoints(buffer, {&keepalive.listening, 1});
  modex.put(Space::runtime, card_key, buffer.bytes());
}

Card Card::of(PeerId peer, Modex& modex) {
  const auto bytes = modex.get(peer, Space::runtime, card_key);
  if (!bytes) return {};
  dss::Buffer buffer(*bytes);
  Card card{.terms = buffer.unpack<std::string>(), .address = buffer.unpack_vector<std::byte>()};
  card.keepalive.closed = buffer.unpack<std::uint16_t>();
  card.keepalive.listening = net::unpack_endpoints(buffer).at(0);
  return card;
}

}  // namespace weft::ofi
