#include "core/mpit/events.hpp"

#include <algorithm>
#include <chrono>
#include <deque>
#include <optional>

#include "core/comm/world.hpp"
#include "core/p2p/request/task.hpp"

namespace weft::mpit {
namespace {

// Further events are dropped until some have been delivered.
constexpr std::size_t most_notes = 4096;

// A callback may run wherever the program's other callbacks do, and so may call MPI. If the
// program calls from several threads, it can be any of them.
Safety required_safety() { return engine_lock::threaded ? Safety::thread_safe : Safety::none; }

bool is_set(const Notice& callback) { return static_cast<bool>(callback); }

}  // namespace

class Courier {
 public:
  static Courier& instance() {
    static auto* const courier = new Courier;
    return *courier;
  }

  const Occurrence* current() const { return current_; }

  void add(Ref<Registration> registration) {
    registration->place_ = registrations_.insert(registrations_.end(), registration);
    event_listener = [](EventKind kind, Event event) { instance().note(kind, event); };
  }

  void remove(Registration& registration) {
    deliver();
    if (!std::exchange(registration.closed_, true)) registrations_.erase(registration.place_);
    if (registrations_.empty()) event_listener = nullptr;
    if (addressee_ != &registration) part_from(registration);
  }

 private:
  struct Note {
    Ref<Registration> registration;
    Occurrence occurrence;
  };

  struct Round final : Task {
    using Task::Task;
    void run() override { instance().deliver(); }
    bool calls_program() const override { return true; }
  };

  void note(EventKind kind, Event event) {
    if (process_engine == nullptr) return;
    const Occurrence occurrence{event, event_time()};
    for (const Ref<Registration>& registration : registrations_) {
      if (registration->kind_ != kind || std::ranges::none_of(registration->on_event, is_set)) {
        continue;
      }
      if (notes_.size() < most_notes) {
        notes_.push_back({registration, occurrence});
      } else {
        drop_for(*registration);
      }
      schedule();
    }
  }

  void drop_for(Registration& registration) {
    ++registration.dropped_;
    has_drops_ = true;
  }

  void schedule() {
    if (!round_) round_.emplace(*process_engine);
    round_->schedule();
  }

  // Events that the callbacks themselves cause wait for the next round.
  void deliver() {
    if (addressee_ != nullptr) return;
    for (std::size_t due = notes_.size(); due > 0 && !notes_.empty(); --due) {
      const Note note = std::move(notes_.front());
      notes_.pop_front();
      visit(*note.registration, &note.occurrence);
    }
    if (std::exchange(has_drops_, false)) {
      for (const Ref<Registration>& registration : std::list(registrations_)) {
        visit(*registration, nullptr);
        has_drops_ |= registration->dropped_ > 0;  // It may get a handler for them later.
      }
    }
    if (!notes_.empty()) schedule();
  }

  // Hands over the occurrence, or if there is none the count of dropped ones.
  void visit(Registration& registration, const Occurrence* occurrence) {
    if (registration.closed_) return;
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
    } else if (registration.dropped_ > 0 && registration.on_dropped) {
      registration.on_dropped(registration, safety, std::exchange(registration.dropped_, 0));
    }
    if (registration.closed_) part_from(registration);
    addressee_ = nullptr;
  }

  static void part_from(Registration& registration) {
    const Notice farewell = std::exchange(registration.farewell_, {});
    if (farewell) farewell(registration, required_safety());
  }

  std::list<Ref<Registration>> registrations_;
  bool has_drops_ = false;
  std::deque<Note> notes_;
  std::optional<Round> round_;
  const Registration* addressee_ = nullptr;  // whose callback is running
  const Occurrence* current_ = nullptr;
};

Count event_time() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

const Occurrence* current_occurrence() { return Courier::instance().current(); }

Ref<Registration> Registration::open(EventKind kind) {
  Ref<Registration> registration = new Registration(kind);
  Courier::instance().add(registration);
  return registration;
}

void Registration::close(Notice farewell) {
  farewell_ = farewell;
  Courier::instance().remove(*this);
}

}  // namespace weft::mpit
