#pragma once

#include <vector>

#include "core/p2p/match/context.hpp"
#include "core/runtime/peer_list.hpp"

namespace weft {

// The context that each member of a group opened for one communicator; one number if they agree.
class ContextIds : public Counted {
 public:
  explicit ContextIds(ContextId common) : common_(common) {}
  explicit ContextIds(std::vector<ContextId> by_rank);

  ContextId operator[](int rank) const { return by_rank_.empty() ? common_ : by_rank_[rank]; }

 private:
  ContextId common_ = 0;
  std::vector<ContextId> by_rank_;
};

// All that is needed to exchange messages on one lane: the processes that ranks name, and this
// process's own rank, which its messages carry as their source. On an intercommunicator `peers`
// is the remote group and `rank` is in the local one.
class Team {
 public:
  Team(Ref<Context> context, Lane lane, Ref<const PeerList> peers, Ref<const ContextIds> ids,
       int rank);

  int size() const { return size_; }
  int rank() const { return rank_; }
  PeerId peer(int rank) const { return (*peers_)[rank]; }
  ContextId context_of(int rank) const { return (*ids_)[rank] | static_cast<ContextId>(lane_); }
  // What the others' `context_of` gives for this process.
  ContextId address() const { return context_->id() | static_cast<ContextId>(lane_); }

  Engine& engine() const { return *engine_; }
  BlockAllocator& blocks() const { return context_->blocks(); }
  Context& context() const { return *context_; }
  Lane lane() const { return lane_; }
  Matcher& matcher() const { return *matcher_; }
  const Ref<const PeerList>& peers() const { return peers_; }
  const Ref<const ContextIds>& ids() const { return ids_; }

  Team on_lane(Lane lane) const { return {context_, lane, peers_, ids_, rank_}; }

 private:
  Engine* engine_;
  Matcher* matcher_;
  Ref<const PeerList> peers_;
  Ref<const ContextIds> ids_;
  int size_;
  int rank_;
  Lane lane_;
  Ref<Context> context_;
};

}  // namespace weft
