#pragma once

#include "core/p2p/protocol/credit.hpp"
#include "core/p2p/protocol/protocol.hpp"
#include "core/p2p/request/receive.hpp"

namespace weft {

// What this process knows about its traffic with one peer. Its protocol derives from it.
struct Endpoint {
  Endpoint(Protocol& opener, PeerId to, const Limits& limits)
      : credit(limits), protocol(opener), peer(to) {}
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  virtual ~Endpoint() = default;

  // Whether packets wait for room in the link; a send to this address waits for its receive, or
  // any has bytes left to stream; a matched message has bytes yet to come.
  virtual bool is_backlogged() const { return false; }
  virtual bool is_sending(ContextId /*address*/) const { return false; }
  virtual bool is_receiving() const { return false; }
  // Whether the bytes of a message are on their way, in either direction.
  virtual bool is_streaming() const { return false; }

  // One of the peer's messages no longer takes memory here.
  [[gnu::always_inline]] void release(Count charge) {
    if (credit.release(charge)) [[unlikely]]
      protocol.return_credit(*this);
  }

  // What the fast paths can use; null where there is no such thing, or none yet.
  RingSender* ring_sender = nullptr;
  RingReceiver* ring_receiver = nullptr;
  Link* link = nullptr;

  Credit credit;
  Traffic traffic;
  Protocol& protocol;
  PeerId peer;
  const Error* loss = nullptr;
  std::string_view route;           // the name of its transport
  SelfUnlinkingHook starving_hook;  // linked while it waits for credit from this process
};

// The message of a match.
struct Arrival {
  int source;
  int tag;
  Count length;
  Count charge;  // the credit that its sender has spent on it
};

// Every match ends here, on every path. The bytes are the caller's business.
[[gnu::always_inline]] inline void end_match(Endpoint& from, const Arrival& message, Count room,
                                             Status& status) {
  const Count bytes = std::min(message.length, room);
  status.source = message.source;
  status.tag = message.tag;
  status.bytes = bytes;
  from.traffic.received.add(bytes);
  from.release(message.charge);
}

[[gnu::always_inline]] inline void end_match(Endpoint& from, const Arrival& message,
                                             Receive& receive) {
  const Count room = receive.into.bytes;
  end_match(from, message, room, receive.status_of_match());
  if (message.length > room) [[unlikely]]
    receive.note_truncation(message.length);
}

}  // namespace weft
