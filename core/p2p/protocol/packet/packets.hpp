#pragma once

#include <cstdint>

#include "core/base/slab.hpp"
#include "core/p2p/protocol/protocol.hpp"
#include "core/transport/transport.hpp"

namespace weft::packet {

// A message is either sent eagerly, against credit, or by a rendezvous: an RTS, the receiver's CTS,
// and then a stream of data. A small synchronous one is sent eagerly too, and its match is reported
// by a CTS for no bytes.
//
// Before its CTS, a receiver on the same host may read the end of the message with a single copy,
// and send a PUT to have the sender write the start. Whatever either fails to copy is streamed.
enum class Packet : std::uint8_t {
  message,    // an envelope with the whole length, and the first bytes
  more,       // further bytes of the last `message`
  rts,        // an envelope; Control gives the length and the sender's number for it
  cts,        // the receiver wants so many bytes of a numbered message
  data,       // bytes of the oldest message that has its CTS and is unfinished
  cancel,     // the sender would take a numbered message back
  cancelled,  // and the receiver has let it
  credit,     // the sender may send so much more eagerly
  number,     // Control gives the sender's number for the `numbered` that follows
  numbered,   // a `message` whose sender waits to hear that a receive has matched it
  signal,     // the header and the end of its Control hold a Signal
  put,        // the sender may write so many bytes of a message to this address
  fin,        // stands for all the `data` of a message, which the sender has written
};

// The payload of every packet that carries no message bytes.
struct Control {
  Count bytes = 0;
  Index number = 0;
  // An RTS for a message that would have gone eagerly, given credit; a CTS for one that is refused.
  std::uint32_t flag = 0;
  PeerAddress address = 0;  // of bytes that lie in one piece, if the peer may copy them
};
static_assert(sizeof(Control) <= Link::indivisible);

inline Packet kind_of(Header header) { return static_cast<Packet>(header.kind); }
inline Header header_of(Packet packet, Header envelope = {}) {
  envelope.kind = static_cast<std::uint8_t>(packet);
  return envelope;
}

// Whether the Census counts a packet with a Control as such. An RTS counts as its message.
inline bool is_counted_control(Header header) {
  return kind_of(header) == Packet::signal
             ? Signal{static_cast<std::uint32_t>(header.tag)}.is_counted()
             : kind_of(header) != Packet::rts;
}

inline constexpr auto message_kind = static_cast<std::uint8_t>(Packet::message);

}  // namespace weft::packet
