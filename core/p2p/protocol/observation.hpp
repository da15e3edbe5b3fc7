#pragma once

#include <chrono>
#include <cstdint>

#include "core/runtime/peer.hpp"
#include "datatypes/count.hpp"

// What the engine lets tools see.
namespace weft {

// A message counts once: when its send starts, and when a receive takes it.
struct Tally {
  void add(Count length) {
    ++messages;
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

class EventListener {
 public:
  // It is called inside transports, so it may only take a note.
  virtual void note(EventKind kind, Event event) = 0;

  bool listens = false;

 protected:
  ~EventListener() = default;
};

class Request;

class WaitListener {
 public:
  // Ends a wait of the calling thread, in which nothing moved for so long. `awaited` may be null.
  virtual void waited(std::chrono::steady_clock::duration idle, const Request* awaited) = 0;

 protected:
  ~WaitListener() = default;
};

}  // namespace weft
