#pragma once

#include <cstdint>

#include "core/runtime/peer.hpp"
#include "datatypes/count.hpp"

// What the engine lets tools see.
namespace weft {

// A message counts once, with its whole length, when its envelope leaves or arrives.
struct Tally {
  void add(Count length, Count number = 1) {
    messages += static_cast<std::uint64_t>(number);
    bytes += static_cast<std::uint64_t>(length);
  }
  Tally& operator+=(const Tally& more) {
    messages += more.messages;
    bytes += more.bytes;
    return *this;
  }

  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
};

struct Traffic {
  Tally sent;
  Tally received;
};

enum class EventKind : std::uint8_t { unexpected_message, send_without_credit };

struct Event {
  Count bytes;
  PeerId peer;
  int tag;
};

// Null unless a tool listens. It is called inside transports, so it may only take a note.
inline void (*event_listener)(EventKind, Event) = nullptr;

inline void raise_event(EventKind kind, Event event) {
  if (event_listener != nullptr) [[unlikely]]
    event_listener(kind, event);
}

}  // namespace weft
