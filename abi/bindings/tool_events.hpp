// MPI_T's events and their source.
#pragma once

#include <cstddef>
#include <cstring>

#include "abi/bindings/tool_frame.hpp"
#include "core/mpit/events.hpp"

namespace weft::bindings {

// Every type of event has these elements.
inline const mpit::Enumeration& event_elements() {
  static const auto* const names = new mpit::Enumeration{"event", {"bytes", "peer", "tag"}};
  return *names;
}

#if MPI_VERSION < 4

inline void close_registrations() {}

#else

struct EventElement {
  MPI_Datatype type;
  std::size_t offset;
  std::size_t size;
};

inline std::array<EventElement, 3> event_layout() {
  return {{{MPI_COUNT, offsetof(Event, bytes), sizeof(Event::bytes)},
           {MPI_UNSIGNED, offsetof(Event, peer), sizeof(Event::peer)},
           {MPI_INT, offsetof(Event, tag), sizeof(Event::tag)}}};
}

// In the order of `mpit::Safety`.
inline constexpr std::array safeties{MPI_T_CB_REQUIRE_NONE, MPI_T_CB_REQUIRE_MPI_RESTRICTED,
                                     MPI_T_CB_REQUIRE_THREAD_SAFE,
                                     MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE};

inline std::size_t position_of(MPI_T_cb_safety safety) {
  const auto* found = std::ranges::find(safeties, safety);
  if (found == safeties.end()) throw Refusal(MPI_T_ERR_INVALID);
  return static_cast<std::size_t>(found - safeties.begin());
}

inline MPI_T_cb_safety for_program(mpit::Safety safety) {
  return safeties.at(static_cast<std::size_t>(safety));
}

inline auto& registrations() {
  return process_wide<ToolHandles<MPI_T_event_registration, Ref<mpit::Registration> > >();
}

inline MPI_T_event_registration handle_of_registration(const mpit::Registration& registration) {
  return static_cast<MPI_T_event_registration>(registration.handle);
}

inline void close_registrations() {
  for (const auto& [handle, registration] : std::exchange(registrations().objects, {})) {
    event_dispatcher().close(*registration, {});
  }
}

// The source

inline void check_source(int index) {
  if (index != 0) throw Refusal(MPI_T_ERR_INVALID_INDEX);
}

inline void t_source_get_num(int& count) { count = 1; }

inline void t_source_get_info(int index, char* name, int* name_length, char* help, int* help_length,
                              MPI_T_source_order* ordering, MPI_Count* ticks_per_second,
                              MPI_Count* most_ticks, MPI_Info* info) {
  check_source(index);
  tell(name, name_length, "engine");
  tell(help, help_length, "Weft's messaging engine, timed by the host's monotonic clock.");
  tell(ordering, MPI_T_SOURCE_ORDERED);
  tell(ticks_per_second, 1'000'000'000);
  tell(most_ticks, INT64_MAX);
  if (info != nullptr) *info = publish_hints({});
}

inline void t_source_get_timestamp(int index, MPI_Count& time) {
  check_source(index);
  time = mpit::event_time();
}

// Types of event

inline void t_event_get_num(int& count) { count = std::ssize(mpit::event_types); }

inline void t_event_get_index(std::string_view name, int& index) {
  index = index_where(mpit::event_types, [&](const auto& type) { return type.name == name; });
}

inline void t_event_get_info(int index, char* name, int* name_length, int* verbosity,
                             MPI_Datatype* types, MPI_Aint* displacements, int* elements,
                             MPI_T_enum* enumeration, MPI_Info* info, char* help, int* help_length,
                             int* bind) {
  const mpit::EventType& type = item_at(mpit::event_types, index);
  tell(name, name_length, type.name);
  tell(help, help_length, type.help);
  tell(verbosity, MPI_T_VERBOSITY_TUNER_BASIC);
  tell(enumeration, handle_of_enumeration(&event_elements()));
  tell(bind, MPI_T_BIND_NO_OBJECT);
  if (info != nullptr) *info = publish_hints({});
  if (elements == nullptr) return;
  const auto layout = event_layout();
  for (int i = 0; i < *elements && i < std::ssize(layout); ++i) {
    if (types != nullptr) types[i] = layout.at(i).type;
    if (displacements != nullptr) displacements[i] = static_cast<MPI_Aint>(layout.at(i).offset);
  }
  *elements = std::ssize(layout);
}

// Registrations. They know no hints.

inline void t_event_handle_alloc(int index, void* /*object*/, const Hints& /*hints*/,
                                 MPI_T_event_registration& handle) {
  item_at(mpit::event_types, index);
  const auto registration = event_dispatcher().open(static_cast<EventKind>(index));
  handle = registrations().add(registration);
  registration->handle = handle;
}

inline void t_event_handle_free(MPI_T_event_registration handle, void* state,
                                MPI_T_event_free_cb_function* function) {
  const auto invoke = [](UserFunction user, const mpit::Registration& own, mpit::Safety safety) {
    call_program<MPI_T_event_free_cb_function>(user, handle_of_registration(own),
                                               for_program(safety), user.state());
  };
  const Ref<mpit::Registration> registration = registrations().at(handle);
  event_dispatcher().close(
      *registration,
      function == nullptr ? mpit::Notice() : mpit::Notice(invoke, UserFunction(function, state)));
  registrations().objects.erase(handle);
}

inline void t_event_register_callback(MPI_T_event_registration handle, MPI_T_cb_safety offered,
                                      const Hints& /*hints*/, void* state,
                                      MPI_T_event_cb_function* function) {
  const auto invoke = [](UserFunction user, const mpit::Registration& own, mpit::Safety safety) {
    call_program<MPI_T_event_cb_function>(
        user, __builtin_bit_cast(MPI_T_event_instance, event_dispatcher().current()),
        handle_of_registration(own), for_program(safety), user.state());
  };
  mpit::Registration& registration = *registrations().at(handle);
  registration.on_event.at(position_of(offered)) =
      function == nullptr ? mpit::Notice() : mpit::Notice(invoke, UserFunction(function, state));
  if (function != nullptr) registration.state = state;
}

inline void t_event_set_dropped_handler(MPI_T_event_registration handle,
                                        MPI_T_event_dropped_cb_function* function) {
  const auto invoke = [](UserFunction user, const mpit::Registration& own, mpit::Safety safety,
                         Count count) {
    call_program<MPI_T_event_dropped_cb_function>(user, count, handle_of_registration(own), 0,
                                                  for_program(safety), own.state);
  };
  registrations().at(handle)->on_dropped =
      function == nullptr ? mpit::DropNotice() : mpit::DropNotice(invoke, UserFunction(function));
}

inline void t_event_handle_set_info(MPI_T_event_registration handle, const Hints& /*hints*/) {
  registrations().at(handle);
}

inline void t_event_handle_get_info(MPI_T_event_registration handle, MPI_Info& info) {
  registrations().at(handle);
  info = publish_hints({});
}

inline void t_event_callback_set_info(MPI_T_event_registration handle, MPI_T_cb_safety offered,
                                      const Hints& /*hints*/) {
  registrations().at(handle);
  position_of(offered);
}

inline void t_event_callback_get_info(MPI_T_event_registration handle, MPI_T_cb_safety offered,
                                      MPI_Info& info) {
  t_event_callback_set_info(handle, offered, {});
  info = publish_hints({});
}

// An occurrence, which lasts as long as its callback

inline const mpit::Occurrence& occurrence_of(MPI_T_event_instance handle) {
  const mpit::Occurrence* current = event_dispatcher().current();
  if (current == nullptr || handle != __builtin_bit_cast(MPI_T_event_instance, current)) {
    throw Refusal(MPI_T_ERR_INVALID_HANDLE);
  }
  return *current;
}

inline void t_event_read(MPI_T_event_instance handle, int index, void* buffer) {
  const auto* bytes = reinterpret_cast<const std::byte*>(&occurrence_of(handle).event);
  const auto layout = event_layout();
  const EventElement& element = item_at(layout, index);
  std::memcpy(required(buffer, "buffer"), bytes + element.offset, element.size);
}

inline void t_event_copy(MPI_T_event_instance handle, void* buffer) {
  const Event& event = occurrence_of(handle).event;
  std::memcpy(required(buffer, "buffer"), &event, sizeof event);
}

inline void t_event_get_timestamp(MPI_T_event_instance handle, MPI_Count& time) {
  time = occurrence_of(handle).time;
}

inline void t_event_get_source(MPI_T_event_instance handle, int& source) {
  occurrence_of(handle);
  source = 0;
}

#endif

}  // namespace weft::bindings
