#pragma once

#include <array>

#include "core/base/scratch_buffer.hpp"
#include "core/p2p/protocol/endpoint.hpp"
#include "core/p2p/protocol/numbering.hpp"
#include "core/p2p/protocol/tagged/tag_layout.hpp"

namespace weft {

// What two processes tell each other beside their messages. Notices need no credit.
struct Notice {
  enum class Kind : std::uint32_t {
    taken,      // a receive has taken message `number`, and wants `bytes` on `stream`
    cancel,     // the sender would take back message `number`, which has this `context` and `tag`
    cancelled,  // the answer to that; `count` is 1 if it worked
    receipt,    // returns `bytes` of credit; `count` messages have come in all
    starved,    // the sender has no credit left, having seen `count` receipts
    tidy,       // `count` messages have been sent, and any that are unexpected should be claimed
    tidied,     // and they have been
    query,      // asks for a receipt for the `count` messages that came before
    signal,
  };

  Kind kind;
  Index number = 0;
  Index stream = 0;
  ContextId context = 0;
  int tag = 0;
  Signal signal{};
  Count bytes = 0;
  std::uint64_t count = 0;
};

// Stands in for a message that is too long for the transport, or whose number fits no label.
struct Announcement {
  Count length = 0;
  std::uint64_t number = 0;
};

// A message's bytes in one run, for a transport that knows no datatypes.
class Staging {
 public:
  std::span<std::byte> resize(Count size) {
    size_ = static_cast<std::size_t>(size);
    if (size_ > few_.size()) many_ = ScratchBuffer(size);
    return bytes();
  }
  std::span<std::byte> bytes() { return {size_ > few_.size() ? many_.data() : few_.data(), size_}; }

 private:
  std::size_t size_ = 0;
  ScratchBuffer many_;
  std::array<std::byte, 48> few_;
};

inline constexpr std::size_t ticket_block_size = 384;

// A label gives an eager message's length in these units. Any other takes credit for its envelope
// alone, since its send is still open.
inline constexpr Count credit_unit = 256;

inline Count credit_for(const TaggedEnvelope& envelope) {
  return charge_for(envelope.has_number() ? 0 : envelope.detail * credit_unit);
}

// The places that something to be sent can have in the lists of its peer.
struct Queued {
  SelfUnlinkingHook queue_hook;
  SelfUnlinkingHook lender_hook;
};

// What this process knows about its traffic with one peer of a tagged transport.
struct TaggedEndpoint {
  using Queue = List<Queued, SelfUnlinkingHook, &Queued::queue_hook>;

  explicit TaggedEndpoint(PeerId peer) : id(peer) {}

  // Sending. Messages pass through `starved` and `ready` in order.
  Queue starved;  // wait for credit
  Queue ready;    // wait for room in the transport
  Queue urgent;   // notices and streams, which may overtake messages
  Queue in_transport;
  List<Queued, SelfUnlinkingHook, &Queued::lender_hook> lenders;  // copied, with sends still open
  Numbering<Queued> numbered;  // have left, and the peer may yet name them
  Count credit = first_allowance;
  Tally started;
  std::uint64_t sent = 0;
  std::uint64_t confirmed = 0;
  std::uint64_t tidied = 0;
  std::uint64_t disowned = 0;  // `sent` at the last `disown`
  std::uint64_t receipts_seen = 0;
  bool said_starved = false;
  bool reached = false;  // the transport has taken something for it
  bool away = false;     // it has kept a lender waiting, and nothing has moved since
  bool reported = false;
  Clock::time_point stuck_since;
  SelfUnlinkingHook backlog_hook;

  // Receiving.
  Count owed = 0;
  Count allowance = first_allowance;
  std::uint64_t received = 0;
  std::uint64_t acknowledged = 0;
  std::uint64_t receipts_sent = 0;
  Clock::time_point starved_since;
  SelfUnlinkingHook starving_hook;
  std::uint64_t to_tidy = 0;
  SelfUnlinkingHook untidy_hook;

  PeerId id;
  std::unique_ptr<Error> loss;
};

}  // namespace weft
