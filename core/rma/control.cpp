#include "core/rma/control.hpp"

#include <utility>

namespace weft::rma {
namespace {

// Slot 0 of an area starts the list of those that have been freed. Only the owner uses the list.
union Slot {
  Control control;
  struct {
    std::int32_t next_free;
    std::int32_t highest_used;
  } list;
};

std::span<Slot> slots_in(std::span<std::byte> area) {
  return {reinterpret_cast<Slot*>(area.data()), area.size() / sizeof(Slot)};
}

std::int32_t take_slot(std::span<Slot> slots) {
  if (slots.empty()) return ControlSlot::unshared;
  auto& [next_free, highest_used] = slots.front().list;
  if (next_free != 0) return std::exchange(next_free, slots[next_free].list.next_free);
  return highest_used + 1 < std::ssize(slots) ? ++highest_used : ControlSlot::unshared;
}

}  // namespace

ControlSlot::ControlSlot(Neighbour* self)
    : area_(self != nullptr ? self->shared_area() : std::span<std::byte>()),
      index_(take_slot(slots_in(area_))),
      private_(index_ == unshared ? std::make_unique<Control>() : nullptr),
      control_(private_ ? private_.get() : &slots_in(area_)[index_].control) {
  std::construct_at(&control_->latch);
  std::construct_at(&control_->epoch);
  std::construct_at(&control_->regions);
  control_->unseen_offers = 0;
}

ControlSlot::~ControlSlot() {
  if (index_ == unshared) return;
  const std::span<Slot> slots = slots_in(area_);
  slots[index_].list = {std::exchange(slots.front().list.next_free, index_), 0};
}

Control* ControlSlot::find(Neighbour* owner, std::int32_t index) {
  if (owner == nullptr || index == unshared) return nullptr;
  const std::span<Slot> slots = slots_in(owner->shared_area());
  return slots.empty() ? nullptr : &slots[index].control;
}

}  // namespace weft::rma
