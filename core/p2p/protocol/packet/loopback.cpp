#include "core/p2p/protocol/packet/loopback.hpp"

#include <algorithm>
#include <bit>

namespace weft::packet {
namespace {

// A large message passes through in pieces that stay in the cache.
constexpr Count capacity = 128 << 10;

struct Prefix {
  Header header;
  Count size;
};

}  // namespace

Count Loopback::send(Header header, const Data& data, Count offset, SendFlags /*flags*/) {
  const Count used = std::ssize(packets_);
  if (used >= capacity) return refused;
  const Prefix prefix{header, std::min(data.bytes - offset, capacity)};
  packets_.resize(packets_.size() + sizeof prefix + static_cast<std::size_t>(prefix.size),
                  boost::container::default_init);
  std::memcpy(packets_.data() + used, &prefix, sizeof prefix);
  data.read(offset, packets_.data() + used + sizeof prefix, prefix.size);
  return prefix.size;
}

bool Loopback::read(std::byte* to, PeerAddress from, Count size, Count /*length*/) {
  const auto* source = std::bit_cast<const std::byte*>(from);
  const auto bytes = static_cast<std::size_t>(size);
  // Some programs send a buffer onto itself, which MPI forbids and its libraries bear.
  if (to < source + size && source < to + size) {
    std::memmove(to, source, bytes);
  } else {
    long_copy(to, source, bytes, stores_for(size));
  }
  return true;
}

void Loopback::deliver(PeerId self, Sink& sink) {
  packets_.swap(delivering_);
  for (std::span rest(delivering_.data(), delivering_.size()); !rest.empty();) {
    Prefix prefix{};
    std::memcpy(&prefix, rest.data(), sizeof prefix);
    const auto payload = rest.subspan(sizeof prefix, static_cast<std::size_t>(prefix.size));
    sink.deliver(self, prefix.header, payload);
    rest = rest.subspan(sizeof prefix + payload.size());
  }
  delivering_.clear();
}

}  // namespace weft::packet
