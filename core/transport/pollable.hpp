#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/runtime/peer.hpp"

namespace weft {

// How a peer is reached, for people to read. What is not known is empty.
struct PathInfo {
  std::string transport;
  std::string adapter{};
};

enum class PollDepth : std::uint8_t {
  // One turn of a spin: costly places may be skipped, if they are looked at now and then.
  quick,
  // Everything that has reached this process is delivered, from new connections too.
  thorough,
};

// A source of arrivals that the engine's loop polls, and sleeps on.
class Pollable {
 public:
  virtual ~Pollable() = default;

  virtual std::string_view name() const = 0;
  // For a peer that it has carried traffic for.
  virtual PathInfo path_to(PeerId /*peer*/) const { return {std::string(name())}; }

  // Delivers what has arrived and pushes out what is held. Returns whether anything moved.
  virtual bool poll(PollDepth depth) = 0;
  // Called now and then while a caller waits. It may move the caller to another CPU.
  virtual void note_idle(std::chrono::steady_clock::time_point /*now*/) {}

  // Whether something taken will leave only if this is polled.
  virtual bool holds_packets() { return false; }
  // Whether everything taken would still arrive if this process exited now.
  virtual bool drained() = 0;

  // Returns a descriptor that, until `end_sleep`, becomes readable when a packet arrives, a held
  // one can move, or a link that refused has room; or -1 if there is none. The caller polls once
  // more after this, and then sleeps for a bounded time.
  virtual int begin_sleep() = 0;
  virtual void end_sleep() = 0;

  // The process is exiting, and makes no further call. Removes what would outlast it.
  virtual void before_exit() {}
  // In a forked child, which uses it no more: lets go of what keeps the parent looking alive.
  virtual void forget_after_fork() {}
};

}  // namespace weft
