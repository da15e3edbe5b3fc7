#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <span>

#include "core/p2p/request/send.hpp"

namespace weft {

// A few words from one rank's observer of long waits, or its recovery from failures, to another's.
// Protocols only carry it.
struct Signal {
  // The Census leaves out the kinds from this one on, so that they can carry its counts.
  static constexpr std::uint32_t first_uncounted = 64;
  bool is_counted() const { return kind < first_uncounted; }
  // Recovery has the counted kinds from this one on. A protocol itself gives it one of this kind,
  // when a peer has refused a message because the context `number` is revoked.
  static constexpr std::uint32_t refusal = 32;
  bool is_for_recovery() const { return kind >= refusal && is_counted(); }

  std::uint32_t kind = 0;
  PeerId origin = 0;
  std::uint32_t number = 0;
  std::array<std::uint32_t, 4> words{};
};

// What the protocols have under way.
struct Census {
  bool counts(PeerId peer) const { return !std::ranges::binary_search(exited, peer); }

  std::span<const PeerId> exited;  // in rising order; `in_flight` leaves them out
  std::size_t waiting_sends = 0;   // for credit, or for their receivers' answers
  std::size_t open_sends = 0;      // those, and the ones that are moving
  bool is_moving = false;  // some transfer will go on with no further arrival, or is half in
  // Messages and control packets between the job's ranks. `sent` only grows. Summed over the job,
  // the others are above 0 while one is on its way, or the word that a long one has been received.
  std::int64_t sent = 0;
  std::int64_t in_flight = 0;
  std::int64_t unconfirmed = 0;
  // After `Protocol::leave`: the peers that have not said that they have everything, and this
  // process's own words of that kind which have not left.
  std::size_t receipts_awaited = 0;
  std::size_t receipts_owed = 0;
};

// How messages get to the peers of one kind. A protocol is given only endpoints that it opened.
class Protocol {
 public:
  // Null for a peer that it does not carry.
  virtual std::unique_ptr<Endpoint> open(PeerId peer) = 0;

  // Carries out a send whose data and envelope are set. The peer has not been lost.
  virtual void send(Endpoint& to, Send& send, SendMode mode, SendFlags flags) = 0;
  // For a send that is under way. Its status tells whether this worked.
  virtual void cancel(Endpoint& to, Send& send) = 0;
  // It travels behind the messages that have left.
  virtual void signal(Endpoint& to, Signal signal) = 0;
  virtual void return_credit(Endpoint& sender) = 0;
  // Ends all that is under way with a peer whose loss has just been recorded.
  virtual void lose(Endpoint& peer) = 0;

  virtual void add_to(Census& census) const = 0;
  // The process may exit soon. Returns whether it has to wait for the census's receipts first.
  virtual bool leave(bool /*after_barrier*/) { return false; }

 protected:
  ~Protocol() = default;
};

}  // namespace weft
