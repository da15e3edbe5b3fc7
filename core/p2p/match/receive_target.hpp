#pragma once

#include <span>

#include "core/base/error.hpp"
#include "core/base/list.hpp"
#include "core/p2p/match/context_id.hpp"
#include "core/p2p/match/envelope.hpp"
#include "datatypes/data.hpp"

namespace weft {

// The place where a message's bytes go as they arrive.
class ReceiveTarget {
 public:
  // All `expected` bytes have come, or, with a cause, never will. May destroy the object.
  virtual void end_transfer(const Error* cause) = 0;
  // May use the next bytes where they lie, and returns whether they need no copy then. Only long
  // pieces are offered, and not by every path.
  virtual bool absorb(Count /*offset*/, std::span<const std::byte> /*piece*/) { return false; }

  Data into;  // bytes past its end are dropped
  Count expected = 0;
  Count arrived = 0;
  ListHook hook;  // for whatever holds it: a matcher, or an endpoint

 protected:
  ~ReceiveTarget() = default;
};

using ReceiveTargets = List<ReceiveTarget, ListHook, &ReceiveTarget::hook>;

class Matcher;

// The part of a receive that waits for a message.
class PostedReceive : public ReceiveTarget {
 public:
  // The matcher's stand-in, while a transport matches the receive.
  class Delegate {
   public:
    // Ends the receive with the cause, or else as cancelled, unless it has been matched meanwhile.
    virtual void withdraw(const Error* cause) = 0;
    virtual ContextId address() const = 0;

   protected:
    ~Delegate() = default;
  };

  // Ends a receive that has met no message: with the cause, or else as cancelled.
  virtual void end_unmatched(const Error* cause) = 0;
  // Whether, as a wildcard, it stays posted after the death of a possible sender.
  virtual bool stays_posted() const { return false; }

  Pattern pattern;
  // At most one of these is set.
  Matcher* matcher = nullptr;
  Delegate* delegate = nullptr;
  std::uint64_t index_order = 0;  // 0 until the matcher indexes it; then older ones are lower

 protected:
  ~PostedReceive() = default;
};

}  // namespace weft
