#pragma once

#include <set>

#include "core/p2p/protocol/tagged/receive_operations.hpp"

namespace weft::tagged {

// Shares the matching between the transport and the engine's matchers.
//
// The transport matches the receives that name one of its peers. A receive from any source waits
// in the engine's matcher, as does a later one that could take the same message, and while any
// does, unexpected messages are claimed from the transport and given to the matcher. So a receive
// in the transport is older than each that it competes with, and a claimed message is older than
// each unclaimed one from its sender.
class TaggedMatcher final : public ExternalMatcher {
 public:
  explicit TaggedMatcher(ReceiveQueue& queue) : queue_(queue), fabric_(queue.fabric) {}

  bool matches_for(PeerId peer) const override { return fabric_.transport->carries(peer); }
  void post(Matcher& lane, PostedReceive& receive) override;
  std::size_t posted_count(ContextId address) const override;
  bool claim_all() override { return claim(PollDepth::thorough); }
  void claim_all_soon() override { fabric_.claims_due = true; }
  void count_probes(int step) override { probes_ += step; }
  void close(ContextId address) override;
  void note_losses() override;

  // `moved` says that the transport has just finished something.
  bool poll(PollDepth depth, bool moved);
  // Ends the receives from lost peers that the transport has not given back.
  void abandon_lost();
  Urgency urgency() const;
  // Drops the message that a notice names, if no receive has taken it. All have been claimed.
  bool take_back(const TaggedEndpoint& from, const Notice& notice) const;
  bool wants_claims() const { return !claiming_.empty() || probes_ > 0 || fabric_.claims_due; }

 private:
  bool post_to_transport(ContextId address, PostedReceive& receive);
  bool review(ContextId address);
  void review_some();
  void recall();
  // Until no message is left, or, in a quick poll, one has met its receive.
  bool claim(PollDepth depth);
  bool match(Claim& claim, ContextId address) const;

  ReceiveQueue& queue_;
  Fabric& fabric_;
  // The lanes whose matchers may hold a receive that the transport's messages fit.
  std::set<ContextId> claiming_;
  ContextId last_reviewed_ = 0;
  unsigned polls_ = 0;
  int probes_ = 0;
  bool has_closed_lane_ = false;  // since the last `note_losses`
  ReceiveOperations postings_;    // oldest first
  std::unique_ptr<Claim> next_claim_;
};

}  // namespace weft::tagged
