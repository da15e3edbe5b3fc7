#pragma once

#include <array>
#include <list>
#include <string_view>

#include "core/object/callback.hpp"
#include "core/p2p/protocol/observation.hpp"
#include "datatypes/counted.hpp"

// The engine raises events deep inside transports, where no callback can run. So they are noted,
// and delivered in order and one at a time at the end of that turn of progress.
namespace weft::mpit {

// For EngineConfig. Null unless a tool listens.
inline EventListener event_listener = nullptr;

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

// The one whose callback is running, or null.
const Occurrence* current_occurrence();

class Registration;
using Notice = Callback<void(const Registration&, Safety)>;
using DropNotice = Callback<void(const Registration&, Safety, Count)>;

class Registration final : public Counted {
 public:
  // It hears events until it is closed.
  static Ref<Registration> open(EventKind kind);
  // Delivers what has been noted. `farewell` may be empty, and runs once no other callback of this
  // registration is running or ever will.
  void close(Notice farewell);

  std::array<Notice, 4> on_event;  // by the safety that each offers
  DropNotice on_dropped;
  // For the callbacks: the program's handle, and the state of the last `on_event` that was set.
  void* handle = nullptr;
  void* state = nullptr;

 private:
  friend class Courier;

  explicit Registration(EventKind kind) : kind_(kind) {}

  EventKind kind_;
  std::list<Ref<Registration>>::iterator place_;  // among the open ones
  bool closed_ = false;
  Count dropped_ = 0;
  Notice farewell_;
};

}  // namespace weft::mpit
