#pragma once

#include <vector>

#include "core/p2p/context.hpp"
#include "core/p2p/matcher.hpp"

namespace weft {

// Gives out context ids, and finds the matcher that an envelope is addressed to. Processes that
// open and close contexts in the same order get the same ids.
class ContextTable {
 public:
  bool full() const { return vacant_.empty() && slots_.size() == max_contexts; }

  // `lanes` points to `lane_count` matchers.
  ContextId add(Context& context, Matcher* lanes) {
    if (vacant_.empty()) {
      vacant_.reserve(slots_.capacity() + 1);
      slots_.push_back({.id = static_cast<ContextId>(slots_.size()) << lane_bits});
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
    slots_[slot_of(id)] = {.id = id + (ContextId{1} << (lane_bits + slot_bits))};
    vacant_.push_back(id);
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

  // Restores the generation's high bits, if what is left of an address fits the slot's context.
  ContextId widen(ContextId address, ContextId kept) const {
    if (slot_of(address) >= slots_.size()) return address;
    return address | (slots_[slot_of(address)].id & ~kept);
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
};

}  // namespace weft
