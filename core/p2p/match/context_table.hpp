#pragma once

#include <deque>
#include <unordered_map>
#include <vector>

#include "core/p2p/match/matcher.hpp"

namespace weft {

class Context;

// Why a peer can no longer be reached.
struct Loss {
  Error cause;
  bool orderly;  // it has disconnected or finalized
};

// Gives out context ids, and finds the matcher that an envelope is addressed to. Processes that
// open and close contexts in the same order get the same ids.
//
// A message may still come for a closed context. So a slot whose generations have all been used
// rests until every other id has been given out too.
class ContextTable {
 public:
  // Before the first `add`. Ids then have no other bits than those of `id_mask`.
  void use(ExternalMatcher& external, ContextId id_mask) {
    external_ = &external;
    id_mask_ = id_mask;
  }
  ExternalMatcher* external() const { return external_; }

  bool full() const { return has_no_fresh_id() && resting_.empty(); }

  // `lanes` points to `lane_count` matchers.
  ContextId add(Context& context, Matcher* lanes) {
    if (has_no_fresh_id()) {
      if (external_ != nullptr) external_->claim_all();  // drops what is left for the id
      vacant_.push_back(resting_.front());
      resting_.pop_front();
    } else if (vacant_.empty()) {
      slots_.push_back({.id = static_cast<ContextId>(slots_.size()) << lane_bits});
      vacant_.reserve(slots_.capacity());
      vacant_.push_back(slots_.back().id);
    }
    Slot& slot = slots_[slot_of(vacant_.back())];
    vacant_.pop_back();
    slot.lanes = lanes;
    slot.context = &context;
    for (unsigned lane = 0; lane < lane_count; ++lane) lanes[lane].address = slot.id | lane;
    return slot.id;
  }

  void remove(ContextId id) {
    const ContextId next = (id + (ContextId{1} << (lane_bits + slot_bits))) & id_mask_;
    slots_[slot_of(id)] = {.id = next};
    next > id ? vacant_.push_back(id) : resting_.push_back(id);
    if (external_ != nullptr) external_->claim_all_soon();
  }

  // Null if the context has been closed.
  Matcher* find(ContextId address) const {
    if (slot_of(address) >= slots_.size()) return nullptr;
    const Slot& slot = slots_[slot_of(address)];
    const ContextId lane = address ^ slot.id;
    return lane < lane_count && slot.lanes != nullptr ? slot.lanes + lane : nullptr;
  }

  Context* context_at(ContextId address) const {
    return find(address) != nullptr ? slots_[slot_of(address)].context : nullptr;
  }

  std::vector<Context*> all() const {
    std::vector<Context*> open;
    for (const Slot& slot : slots_) {
      if (slot.context != nullptr) open.push_back(slot.context);
    }
    return open;
  }

  // The peers that are gone, for contexts that open later too.
  const Loss& add_loss(PeerId peer, Loss loss) {
    return losses_.emplace(peer, std::move(loss)).first->second;
  }
  void remove_loss(PeerId peer) { losses_.erase(peer); }
  bool has_losses() const { return !losses_.empty(); }
  const Loss* loss_of(PeerId peer) const {
    const auto found = losses_.find(peer);
    return found != losses_.end() ? &found->second : nullptr;
  }

  bool tolerates_failures = false;  // as the engine's configuration says
  const Error revocation{ErrorClass::revoked, "the communicator has been revoked"};

 private:
  struct alignas(32) Slot {  // A power of two spares `find` a division.
    ContextId id;
    Matcher* lanes = nullptr;
    Context* context = nullptr;
  };

  bool has_no_fresh_id() const { return vacant_.empty() && slots_.size() == max_contexts; }
  static std::size_t slot_of(ContextId id) { return id >> lane_bits & (max_contexts - 1); }

  std::vector<Slot> slots_;
  std::vector<ContextId> vacant_;
  std::deque<ContextId> resting_;
  ContextId id_mask_ = ~ContextId{0};
  ExternalMatcher* external_ = nullptr;
  std::unordered_map<PeerId, Loss> losses_;
};

}  // namespace weft
