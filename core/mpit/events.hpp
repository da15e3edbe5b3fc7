#pragma once

#include <array>
#include <deque>
#include <list>
#include <optional>
#include <string_view>

#include "core/base/engine_lock.hpp"
#include "core/object/callback.hpp"
#include "core/p2p/protocol/observation.hpp"
#include "core/p2p/request/task.hpp"
#include "datatypes/counted.hpp"

// The engine raises events deep inside transports, where no callback can run. So they are noted,
// and delivered in order and one at a time at the end of that turn of progress.
namespace weft::mpit {

struct EventType {
  std::string_view name;
  std::string_view help;
};

// In the order of `EventKind`.
inline constexpr std::array<EventType, 2> event_types{{
    {"unexpected_message", "A message has arrived before its receive was posted."},
    {"send_without_credit",
     "A small send has to wait, because its receiver holds too many unreceived messages."},
}};

// What a callback must be able to bear, from the least to the most.
enum class Safety : std::uint8_t { none, mpi_restricted, thread_safe, async_signal_safe };

// The one source's clock, in nanoseconds.
Count event_time();

struct Occurrence {
  Event event;
  Count time;
};

struct Registration;
using Notice = Callback<void(const Registration&, Safety)>;
using DropNotice = Callback<void(const Registration&, Safety, Count)>;

struct Registration final : Counted {
  explicit Registration(EventKind heard) : kind(heard) {}

  const EventKind kind;
  std::array<Notice, 4> on_event;  // by the safety that each offers
  DropNotice on_dropped;
  // For the callbacks: the program's handle, and the state of the last `on_event` that was set.
  void* handle = nullptr;
  void* state = nullptr;

  // For its dispatcher.
  std::list<Ref<Registration>>::iterator place;  // among the open ones
  bool closed = false;
  Count dropped = 0;
  Notice on_closed;
};

class EventDispatcher final : public EventListener {
 public:
  explicit EventDispatcher(const EngineLock& lock) : lock_(lock) {}
  // Registrations may be opened before there is an engine.
  void start(Engine& engine) { round_.emplace(engine, *this); }

  // It hears events until it is closed.
  Ref<Registration> open(EventKind kind);
  // Delivers what has been noted. `on_closed` may be empty, and runs once no other callback of the
  // registration is running or ever will.
  void close(Registration& registration, Notice on_closed);
  // The one whose callback is running, or null.
  const Occurrence* current() const { return current_; }

 private:
  struct Note {
    Ref<Registration> registration;
    Occurrence occurrence;
  };

  struct Round final : Task {
    Round(Engine& engine, EventDispatcher& owner) : Task(engine), dispatcher(owner) {}
    void run() override { dispatcher.deliver(); }
    bool calls_program() const override { return true; }

    EventDispatcher& dispatcher;
  };

  void note(EventKind kind, Event event) override;
  Safety required_safety() const;
  void drop_for(Registration& registration);
  void deliver();
  void visit(Registration& registration, const Occurrence* occurrence);
  void part_from(Registration& registration) const;

  const EngineLock& lock_;
  std::list<Ref<Registration>> registrations_;
  bool has_drops_ = false;
  std::deque<Note> notes_;
  std::optional<Round> round_;
  const Registration* addressee_ = nullptr;  // whose callback is running
  const Occurrence* current_ = nullptr;
};

}  // namespace weft::mpit
