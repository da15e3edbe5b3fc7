#pragma once

#include <cstddef>
#include <cstdint>

#include "core/transport/transport.hpp"

namespace weft::net {

// After the handshake, each direction of a connection is frames, each followed by its payload.
struct Frame {
  enum class Kind : std::uint32_t {
    packet,
    // The sender's later frames are on the connection that the receiver made.
    moved,
    // If no packet follows, the end of the connection is an orderly exit.
    may_leave,
  };
  // Bounds the copy that is kept when the socket takes only part of a packet. The kernel cuts a
  // write into segments of a little under 64 KiB, so a power of two would leave a tiny last one.
  static constexpr std::size_t max_payload = 508 << 10;

  Kind kind = Kind::packet;
  std::uint32_t size = 0;
  Header header{};

  static Frame of(Header header, std::span<const std::byte> payload) {
    return {Kind::packet, static_cast<std::uint32_t>(payload.size()), header};
  }
  bool is_valid() const {
    return size <= (kind == Kind::packet ? max_payload : 0) && kind <= Kind::may_leave;
  }
};
static_assert(sizeof(Frame) == 24);

}  // namespace weft::net
