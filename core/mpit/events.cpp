#include "core/mpit/events.hpp"

#include <algorithm>
#include <chrono>

namespace weft::mpit {
namespace {

// Further events are dropped until some have been delivered.
constexpr std::size_t most_notes = 4096;

bool is_set(const Notice& callback) { return static_cast<bool>(callback); }

}  // namespace

Count event_time() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// A callback may run wherever the program's other callbacks do, and so may call MPI. If the
// program calls from several threads, it can be any of them.
Safety EventDispatcher::required_safety() const {
  return lock_.threaded() ? Safety::thread_safe : Safety::none;
}

Ref<Registration> EventDispatcher::open(EventKind kind) {
  Ref<Registration> registration = make_ref<Registration>(kind);
  registration->place = registrations_.insert(registrations_.end(), registration);
  listens = true;
  return registration;
}

void EventDispatcher::close(Registration& registration, Notice on_closed) {
  registration.on_closed = on_closed;
  deliver();
  if (!std::exchange(registration.closed, true)) registrations_.erase(registration.place);
  listens = !registrations_.empty();
  if (addressee_ != &registration) part_from(registration);
}

void EventDispatcher::note(EventKind kind, Event event) {
  if (!round_) return;
  const Occurrence occurrence{event, event_time()};
  for (const Ref<Registration>& registration : registrations_) {
    if (registration->kind != kind || std::ranges::none_of(registration->on_event, is_set))
      continue;
    if (notes_.size() < most_notes) {
      notes_.push_back({registration, occurrence});
    } else {
      drop_for(*registration);
    }
    round_->schedule();
  }
}

void EventDispatcher::drop_for(Registration& registration) {
  ++registration.dropped;
  has_drops_ = true;
}

// Events that the callbacks themselves cause wait for the next round.
void EventDispatcher::deliver() {
  if (addressee_ != nullptr) return;
  for (std::size_t due = notes_.size(); due > 0 && !notes_.empty(); --due) {
    const Note next = std::move(notes_.front());
    notes_.pop_front();
    visit(*next.registration, &next.occurrence);
  }
  if (std::exchange(has_drops_, false)) {
    for (const Ref<Registration>& registration : std::list(registrations_)) {
      visit(*registration, nullptr);
      has_drops_ |= registration->dropped > 0;  // It may get a handler for them later.
    }
  }
  if (round_ && !notes_.empty()) round_->schedule();
}

// Hands over the occurrence, or if there is none the count of dropped ones.
void EventDispatcher::visit(Registration& registration, const Occurrence* occurrence) {
  if (registration.closed) return;
  const Safety safety = required_safety();
  addressee_ = &registration;
  if (occurrence != nullptr) {
    const auto* fit = std::find_if(registration.on_event.begin() + static_cast<int>(safety),
                                   registration.on_event.end(), is_set);
    if (fit == registration.on_event.end()) {
      drop_for(registration);
    } else {
      current_ = occurrence;
      (*fit)(registration, safety);
      current_ = nullptr;
    }
  } else if (registration.dropped > 0 && registration.on_dropped) {
    registration.on_dropped(registration, safety, std::exchange(registration.dropped, 0));
  }
  if (registration.closed) part_from(registration);
  addressee_ = nullptr;
}

void EventDispatcher::part_from(Registration& registration) const {
  const Notice on_closed = std::exchange(registration.on_closed, {});
  if (on_closed) on_closed(registration, required_safety());
}

}  // namespace weft::mpit
