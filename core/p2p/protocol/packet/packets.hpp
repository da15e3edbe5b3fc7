#pragma once

#include <cstdint>

#include "core/base/slab.hpp"
#include "core/p2p/protocol/signal.hpp"
#include "core/transport/transport.hpp"

namespace weft {

// A message is either sent eagerly, against credit, or offered and then streamed once accepted. A
// small synchronous one is sent eagerly too, and its match is reported by accepting none of it.
//
// Before it accepts, a receiver on the same host may copy the end of the message directly, and ask
// the sender to do so with the start. Whatever either fails to copy is streamed after all.
enum class Packet : std::uint8_t {
  message,    // an envelope with the whole length, and the first bytes
  more,       // further bytes of the last `message`
  rts,        // an envelope; Control gives the length and the sender's number for it
  cts,        // the receiver wants so many bytes of an offer
  data,       // bytes of the oldest accepted offer that is unfinished
  cancel,     // the sender would take an offer back
  cancelled,  // and the receiver has let it
  credit,     // the sender may send so much more eagerly
  number,     // Control gives the sender's number for the `numbered` that follows
  numbered,   // a `message` whose sender waits to hear that a receive has matched it
  signal,     // the header holds a Signal
  put,        // the sender may copy so many bytes of an offer directly to this address
  fin,        // stands for all the `data` of an offer, which the sender has copied directly
};

// The payload of every packet that carries no message bytes.
struct Control {
  Count bytes = 0;
  Index offer = 0;
  std::uint16_t starved = 0;   // an offer that would have gone eagerly, given credit
  std::uint16_t fetching = 0;  // its sender would copy a like message from the receiver directly
  PeerAddress address = 0;     // of bytes that lie in one piece, if the peer may copy them directly
};
static_assert(sizeof(Control) <= Link::indivisible);

inline Header header_of(Packet packet, Header envelope = {}) {
  envelope.kind = static_cast<std::uint8_t>(packet);
  return envelope;
}

inline Header header_of(Signal signal) {
  return header_of(Packet::signal, {0, 0, signal.search, static_cast<std::int32_t>(signal.origin),
                                    static_cast<std::int32_t>(signal.kind)});
}
inline Signal signal_in(Header header) {
  return {static_cast<Signal::Kind>(header.tag), static_cast<PeerId>(header.source),
          header.context};
}

inline constexpr auto message_kind = static_cast<std::uint8_t>(Packet::message);

inline constexpr Count eager_limit = 64 << 10;
inline constexpr Count first_allowance = 4 << 20;
inline constexpr Count credit_batch = first_allowance / 4;

// What an eager message costs in credit, which is about the memory it takes while unexpected.
inline constexpr Count charge_for(Count bytes) { return bytes + 256; }

}  // namespace weft
