#pragma once

#include "core/p2p/match/receive_target.hpp"
#include "core/runtime/peer.hpp"

namespace weft {

// A transport's own matching, for the peers that it carries. The messages that it has not matched
// reach a Matcher only by being claimed.
class ExternalMatcher {
 public:
  virtual bool matches_for(PeerId peer) const = 0;

  // Takes over a receive that no unexpected message of its lane's matcher fits. It ends up posted
  // in one of the two.
  virtual void post(Matcher& lane, PostedReceive& receive) = 0;
  virtual std::size_t posted_count(ContextId address) const = 0;

  // Returns whether there was any message to claim.
  virtual bool claim_all() = 0;
  virtual void claim_all_soon() = 0;
  // Messages are claimed as they come while any probe is under way.
  virtual void count_probes(int step) = 0;

  // What comes for this lane is to be dropped.
  virtual void close(ContextId address) = 0;
  // Ends the receives that the contexts' latest losses doom.
  virtual void note_losses() = 0;

 protected:
  ~ExternalMatcher() = default;
};

}  // namespace weft
