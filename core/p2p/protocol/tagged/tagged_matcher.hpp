#pragma once

#include <set>

#include "core/p2p/protocol/tagged/tagged_endpoint.hpp"
#include "core/runtime/peer_list.hpp"

namespace weft {

class Claim;
class TaggedProtocol;
class Posting;
class Receive;
class Stream;
class Team;

// An operation that takes bytes from a tagged transport. It owns itself.
class ReceiveOperation : public OperationContext, public Pooled<ticket_block_size> {
 public:
  virtual ~ReceiveOperation() = default;
  // Returns whether the transport took it.
  virtual bool begin() = 0;

  SelfUnlinkingHook hook;
};

// The receiving half of the protocols over a tagged transport.
//
// The transport matches the receives that name one of its peers. A receive from any source waits
// in the engine's matcher, as does a later one that could take the same message, and while any
// does, unexpected messages are claimed from the transport and given to the matcher. So a receive
// in the transport is older than each that it competes with, and a claimed message is older than
// each unclaimed one from its sender.
class TaggedMatcher {
 public:
  explicit TaggedMatcher(TaggedProtocol& offload);
  ~TaggedMatcher();

  // Takes over from Receive::start, with the pattern in the receive's status.
  void start(const Team& team, Receive& receive);
  void lose(const TaggedEndpoint& peer);
  // Cancels the receives of a lane whose matcher has been closed, and drops what comes for it.
  void close(ContextId address);
  // Drops the message that a notice names, if no receive has taken it. All have been claimed.
  bool take_back(const TaggedEndpoint& from, const Notice& notice);

  void add_prober() { ++probers_; }
  void remove_prober() { --probers_; }
  // Claims all that is unexpected at the next poll.
  void tidy() { untidy_ = true; }
  bool untidy() const { return untidy_; }
  // Claims messages until none is left, or, in a quick look, one has met its receive.
  bool sweep(PollDepth depth);
  bool poll(PollDepth depth);
  void begin(ReceiveOperation& intake);

  Urgency urgency() const;
  // How many of the peers' operations are here, whole or as claims that wait for their receives.
  std::int64_t arrived() const { return arrived_; }
  void note_arrival() { ++arrived_; }
  // How many of those claims may keep their senders waiting.
  int held_bulk() const { return held_bulk_; }
  // How many receives of this lane the transport holds.
  std::size_t posted_count(ContextId address) const;

 private:
  friend class Claim;
  friend class Posting;
  friend class Stream;

  using ReceiveOperations = List<ReceiveOperation, SelfUnlinkingHook, &ReceiveOperation::hook>;

  bool wants_claims() const { return !claiming_.empty() || probers_ > 0 || untidy_; }
  bool post(ContextId address, PeerId source, Receive& receive);
  bool review(ContextId address);
  void review_some();
  void recall();
  bool sort(Claim& claim);
  // A receive has taken a message whose length is known, and if need be will get its bytes.
  void take(TaggedEndpoint& peer, const TaggedEnvelope& envelope, const Announcement& message,
            Receive& receive);

  TaggedProtocol& offload_;
  // The lanes whose matchers may hold a receive that the transport's messages fit.
  std::set<ContextId> claiming_;
  std::uint64_t reviewed_at_ = 0;
  std::size_t reviews_due_ = 0;
  ContextId last_reviewed_ = 0;
  int probers_ = 0;
  bool untidy_ = false;
  ReceiveOperations postings_;  // oldest first
  int posted_ = 0;
  int bulk_ = 0;
  ReceiveOperations refused_;
  std::unique_ptr<Claim> next_claim_;
  Numbering<Stream> streams_;
  std::int64_t arrived_ = 0;
  int held_bulk_ = 0;
};

}  // namespace weft
