#pragma once

#include <deque>
#include <vector>

#include "core/p2p/match/context.hpp"
#include "core/p2p/match/matcher.hpp"

namespace weft {

// Gives out context ids, and finds the matcher that an envelope is addressed to. Processes that
// open and close contexts in the same order get the same ids.
//
// A message may still come for a closed context. So a slot whose generations have all been used
// rests until every other id has been given out too.
class ContextTable {
 public:
  // Before the first `add`: ids are to have no other bits than these.
  void narrow_ids(ContextId mask) { id_mask_ = mask; }

  bool full() const { return has_no_fresh_id() && resting_.empty(); }
  // Whether the next id may have been that of an earlier context.
  bool has_no_fresh_id() const { return vacant_.empty() && slots_.size() == max_contexts; }

  // `lanes` points to `lane_count` matchers.
  ContextId add(Context& context, Matcher* lanes) {
    if (has_no_fresh_id()) {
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

  std::vector<Ref<Context>> all() const {
    std::vector<Ref<Context>> open;
    for (const Slot& slot : slots_) {
      if (slot.context != nullptr) open.emplace_back(slot.context);
    }
    return open;
  }

 private:
  struct alignas(32) Slot {  // A power of two spares `find` a division.
    ContextId id;
    Matcher* lanes = nullptr;
    Context* context = nullptr;
  };

  static std::size_t slot_of(ContextId id) { return id >> lane_bits & (max_contexts - 1); }

  std::vector<Slot> slots_;
  std::vector<ContextId> vacant_;
  std::deque<ContextId> resting_;
  ContextId id_mask_ = ~ContextId{0};
};

}  // namespace weft
