#pragma once

#include <array>

#include "core/base/numbering.hpp"
#include "core/base/scratch_buffer.hpp"
#include "core/p2p/protocol/endpoint.hpp"
#include "core/p2p/protocol/tagged/tag_layout.hpp"

namespace weft::tagged {

// What two processes tell each other beside their messages. Notices need no credit.
struct Notice {
  enum class Kind : std::uint32_t {
    taken,      // a receive has taken message `number`, and wants `bytes` on `stream`,
                // `count` at a time; `tag` is 1 if it has been refused instead
    cancel,     // the sender would take back message `number`, which has this `context` and `tag`
    cancelled,  // the answer to that; `count` is 1 if it worked
    receipt,    // returns `bytes` of credit; `count` messages have come in all
    starved,    // the sender has no credit left, having seen `count` receipts
    claim,      // `count` messages have been sent, and any that are unexpected should be claimed
    claimed,    // and they have been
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

// Stands in for a message that cannot go through the transport whole, or whose number fits no
// label.
struct Announcement {
  Count length = 0;
  Index number = 0;
  std::uint32_t piece = 0;  // the most that its sender sends at a time
};

// A message's bytes in one run, for a transport that knows no datatypes.
class Staging {
 public:
  std::span<std::byte> resize(BlockAllocator& blocks, Count size) {
    size_ = static_cast<std::size_t>(size);
    if (size_ > few_.size()) many_ = ScratchBuffer(blocks, size);
    return bytes();
  }
  std::span<std::byte> bytes() { return {size_ > few_.size() ? many_.data() : few_.data(), size_}; }

 private:
  std::size_t size_ = 0;
  ScratchBuffer many_;
  std::array<std::byte, sizeof(Notice)> few_;
};

// Adds one to a count for as long as it is set.
class Share {
 public:
  Share() = default;
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;
  ~Share() { reset(); }

  void set(int& count) {
    reset();
    ++*(count_ = &count);
  }
  bool is_set() const { return count_ != nullptr; }
  void reset() {
    if (count_ != nullptr) --*std::exchange(count_, nullptr);
  }

 private:
  int* count_ = nullptr;
};

// A label gives an eager message's length in these units. Any other takes credit for its envelope
// alone, since its send is still open.
inline constexpr Count credit_unit = 256;

inline Count charge_of(const Envelope& envelope) {
  return charge_for(envelope.has_number() ? 0 : envelope.detail * credit_unit);
}

// The places that something to be sent can have in the lists of its peer.
struct Queued {
  SelfUnlinkingHook queue_hook;
  SelfUnlinkingHook lender_hook;
};

// A claimed message whose bytes are on their way.
struct Fetch {
  SelfUnlinkingHook fetch_hook;
};

class Stream;

struct TaggedEndpoint final : Endpoint {
  using Queue = List<Queued, SelfUnlinkingHook, &Queued::queue_hook>;
  using Endpoint::Endpoint;

  // Sending. Messages pass through the first three in order.
  Queue starved;  // wait for credit
  Queue ready;    // wait for room in the transport
  Queue in_transport;
  Queue urgent;  // notices and streams, which may overtake messages
  List<Queued, SelfUnlinkingHook, &Queued::lender_hook> lenders;  // copied, with sends still open
  Numbering<Queued> numbered;  // have left, and the peer may yet name them
  // Counts of messages: all that have left, and how many had when the peer last sent a receipt, had
  // claimed all, and was asked to for a closed lane.
  std::uint64_t sent = 0;
  std::uint64_t confirmed = 0;
  std::uint64_t claimed = 0;
  std::uint64_t disowned = 0;
  std::uint64_t receipts_seen = 0;
  bool said_starved = false;
  bool away = false;             // it has kept a lender waiting, and nothing has moved since
  bool connecting_back = false;  // it may need this process's help before it can receive
  Clock::time_point stuck_since;
  SelfUnlinkingHook backlog_hook;

  // Receiving.
  Numbering<Stream> streams;
  List<Fetch, SelfUnlinkingHook, &Fetch::fetch_hook> fetches;
  std::uint64_t received = 0;  // or dropped
  std::uint64_t acknowledged = 0;
  std::uint64_t receipts_sent = 0;
  int open_receives = 0;  // of the program's, whose buffers the transport has

  // For the Census: the operations that have left, and the peer's that are here, whole or as claims
  // that wait for their receives.
  std::int64_t transmitted = 0;
  std::int64_t arrived = 0;

  // For the checks of silent peers: what had come by the last, and how many have found it lost.
  std::uint64_t heard = 0;
  int checks_since_loss = 0;

  std::unique_ptr<Error> failure;  // of an operation, which becomes the peer's loss
};

inline TaggedEndpoint& as_tagged(Endpoint& endpoint) {
  return static_cast<TaggedEndpoint&>(endpoint);
}

}  // namespace weft::tagged
