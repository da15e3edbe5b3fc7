// The tool information interface.

#include <cstring>

#include "abi/bindings/tool_events.hpp"
#include "abi/bindings/tool_frame.hpp"
#include "core/base/log.hpp"
#include "core/mpit/categories.hpp"
#include "core/mpit/performance.hpp"

namespace weft::bindings {

template <class T>
T load_value(const void* buffer) {
  T value;
  std::memcpy(&value, required(buffer, "buf"), sizeof value);
  return value;
}

template <class T>
void store_value(void* buffer, T value) {
  std::memcpy(required(buffer, "buf"), &value, sizeof value);
}

inline auto& control_variables() {
  static Immortal<std::vector<mpit::ControlVariable>> all(setting_table().begin(),
                                                          setting_table().end());
  return *all;
}

inline const auto& performance_variables() {
  static Immortal<std::vector<mpit::PerformanceVariable>> all(mpit::list_performance_variables());
  return *all;
}

inline const auto& all_categories() {
  static Immortal<std::vector<mpit::Category>> all(mpit::list_categories());
  return *all;
}

// Enumerations

inline const mpit::Enumeration& enumeration_of(MPI_T_enum handle) {
  if (handle == handle_of_enumeration(&event_elements())) return event_elements();
  for (const mpit::ControlVariable& variable : control_variables()) {
    const mpit::Enumeration* choices = variable.choices();
    if (choices != nullptr && handle == handle_of_enumeration(choices)) return *choices;
  }
  throw Refusal(MPI_T_ERR_INVALID_HANDLE);
}

inline void t_enum_get_info(MPI_T_enum handle, int* count, char* name, int* name_length) {
  const mpit::Enumeration& enumeration = enumeration_of(handle);
  tell(count, static_cast<int>(enumeration.items.size()));
  tell(name, name_length, enumeration.name);
}

inline void t_enum_get_item(MPI_T_enum handle, int index, int* value, char* name, int* length) {
  tell(name, length, item_at(enumeration_of(handle).items, index));
  tell(value, index);
}

// Control variables

using ControlForm = mpit::ControlVariable::Form;

struct ControlHandle {
  mpit::ControlVariable& variable;
  int count;
};

inline auto& controls() { return process_wide<ToolHandles<MPI_T_cvar_handle, ControlHandle>>(); }

inline void t_cvar_get_num(int& count) { count = static_cast<int>(control_variables().size()); }

inline void t_cvar_get_index(std::string_view name, int& index) {
  index = index_where(control_variables(), [&](auto& each) { return each.name() == name; });
}

inline void t_cvar_get_info(int index, char* name, int* name_length, int* verbosity,
                            MPI_Datatype* type, MPI_T_enum* enumeration, char* help,
                            int* help_length, int* bind, int* scope) {
  static constexpr std::array scopes{MPI_T_SCOPE_READONLY, MPI_T_SCOPE_ALL_EQ, MPI_T_SCOPE_LOCAL};
  const std::array<MPI_Datatype, 4> types{MPI_INT, MPI_INT, MPI_COUNT, MPI_CHAR};
  const mpit::ControlVariable& variable = item_at(control_variables(), index);
  tell(name, name_length, variable.name());
  tell(help, help_length, variable.setting().help);
  tell(verbosity, MPI_T_VERBOSITY_USER_BASIC);
  tell(type, types.at(static_cast<std::size_t>(variable.form())));
  tell(enumeration, handle_of_enumeration(variable.choices()));
  tell(bind, MPI_T_BIND_NO_OBJECT);
  tell(scope, scopes.at(static_cast<std::size_t>(variable.setting().change)));
}

inline void t_cvar_handle_alloc(int index, void* /*object*/, MPI_T_cvar_handle& handle,
                                int& count) {
  mpit::ControlVariable& variable = item_at(control_variables(), index);
  const int present = static_cast<int>(variable.setting().value().size()) + 1;
  count = variable.form() == ControlForm::text
              ? std::max(present, mpit::ControlVariable::text_capacity)
              : 1;
  handle = controls().add(ControlHandle{variable, count});
}

inline void t_cvar_handle_free(MPI_T_cvar_handle& handle) { controls().free(handle); }

inline void t_cvar_read(MPI_T_cvar_handle handle, void* buffer) {
  const auto [variable, count] = controls().at(handle);
  if (variable.form() == ControlForm::text) {
    write_string(static_cast<char*>(required(buffer, "buf")), variable.setting().value(), count);
  } else if (variable.form() == ControlForm::count) {
    store_value(buffer, MPI_Count{variable.number()});
  } else {
    store_value(buffer, static_cast<int>(variable.number()));
  }
}

inline void t_cvar_write(MPI_T_cvar_handle handle, const void* buffer) {
  mpit::ControlVariable& variable = controls().at(handle).variable;
  if (variable.setting().change == Setting::Change::never) throw Refusal(MPI_T_ERR_CVAR_SET_NEVER);
  if (variable.setting().change == Setting::Change::before_start && process_job != nullptr)
    throw Refusal(MPI_T_ERR_CVAR_SET_NOT_NOW);
  if (variable.form() == ControlForm::count) return variable.write(load_value<MPI_Count>(buffer));
  if (variable.form() != ControlForm::text) return variable.write(load_value<int>(buffer));
  const auto* value = static_cast<const char*>(required(buffer, "buf"));
  constexpr std::size_t capacity = mpit::ControlVariable::text_capacity;
  if (strnlen(value, capacity) == capacity) throw Refusal(MPI_T_ERR_INVALID);
  change_setting(variable.setting(), value);
}

// Performance variables

using Meters = ToolHandles<MPI_T_pvar_handle, mpit::Meter>;

inline auto& meter_sessions() { return process_wide<ToolHandles<MPI_T_pvar_session, Meters>>(); }

inline Meters& meters_of(MPI_T_pvar_session session) {
  return meter_sessions().at(session, MPI_T_ERR_INVALID_SESSION);
}

inline int class_of(const mpit::PerformanceVariable& variable) {
  static constexpr std::array classes{MPI_T_PVAR_CLASS_LEVEL, MPI_T_PVAR_CLASS_COUNTER,
                                      MPI_T_PVAR_CLASS_AGGREGATE};
  return classes.at(static_cast<std::size_t>(variable.variable_class));
}

inline void t_pvar_get_num(int& count) { count = static_cast<int>(performance_variables().size()); }

inline void t_pvar_get_index(std::string_view name, int variable_class, int& index) {
  index = index_where(performance_variables(), [&](const auto& variable) {
    return variable.name == name && class_of(variable) == variable_class;
  });
}

inline void t_pvar_get_info(int index, char* name, int* name_length, int* verbosity,
                            int* variable_class, MPI_Datatype* type, MPI_T_enum* enumeration,
                            char* help, int* help_length, int* bind, int* readonly, int* continuous,
                            int* atomic) {
  const mpit::PerformanceVariable& variable = item_at(performance_variables(), index);
  const bool level = class_of(variable) == MPI_T_PVAR_CLASS_LEVEL;
  tell(name, name_length, variable.name);
  tell(help, help_length, variable.help);
  tell(verbosity, MPI_T_VERBOSITY_USER_BASIC);
  tell(variable_class, class_of(variable));
  tell(type, MPI_UNSIGNED_LONG_LONG);
  tell(enumeration, MPI_T_ENUM_NULL);
  tell(bind, variable.of_communicator ? MPI_T_BIND_MPI_COMM : MPI_T_BIND_NO_OBJECT);
  tell(readonly, level ? 1 : 0);
  tell(continuous, level ? 1 : 0);
  tell(atomic, level ? 0 : 1);
}

inline void t_pvar_session_create(MPI_T_pvar_session& session) { session = meter_sessions().add(); }

inline void t_pvar_session_free(MPI_T_pvar_session& session) {
  meter_sessions().free(session, MPI_T_ERR_INVALID_SESSION);
}

inline void t_pvar_handle_alloc(MPI_T_pvar_session session, int index, const void* object,
                                MPI_T_pvar_handle& handle, int& count) {
  Meters& meters = meters_of(session);
  const mpit::PerformanceVariable& variable = item_at(performance_variables(), index);
  std::optional<Team> team;
  if (variable.of_communicator) team = object_of<Comm>(load_value<MPI_Comm>(object)).team();
  handle = meters.add(process_engine, variable, std::move(team));
  count = 1;
}

inline void t_pvar_handle_free(MPI_T_pvar_session session, MPI_T_pvar_handle& handle) {
  meters_of(session).free(handle);
}

inline mpit::Meter& adjustable(MPI_T_pvar_session session, MPI_T_pvar_handle handle, int refusal) {
  mpit::Meter& meter = meters_of(session).at(handle);
  if (meter.continuous()) throw Refusal(refusal);
  return meter;
}

// MPI_T_PVAR_ALL_HANDLES passes over the variables that would refuse.
void adjust(MPI_T_pvar_session session, MPI_T_pvar_handle handle, int refusal, const auto& step) {
  if (handle != MPI_T_PVAR_ALL_HANDLES) return step(adjustable(session, handle, refusal));
  for (auto& [each, meter] : meters_of(session).objects) {
    if (!meter.continuous()) step(meter);
  }
}

inline void t_pvar_start(MPI_T_pvar_session session, MPI_T_pvar_handle handle, bool on = true) {
  adjust(session, handle, MPI_T_ERR_PVAR_NO_STARTSTOP,
         [&](mpit::Meter& meter) { meter.set_running(on); });
}

inline void t_pvar_stop(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
  t_pvar_start(session, handle, false);
}

inline void t_pvar_reset(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
  adjust(session, handle, MPI_T_ERR_PVAR_NO_WRITE, [](mpit::Meter& meter) { meter.write(0); });
}

inline void t_pvar_read(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void* buffer) {
  store_value(buffer, meters_of(session).at(handle).read());
}

inline void t_pvar_write(MPI_T_pvar_session session, MPI_T_pvar_handle handle, const void* buffer) {
  adjustable(session, handle, MPI_T_ERR_PVAR_NO_WRITE).write(load_value<std::uint64_t>(buffer));
}

inline void t_pvar_readreset(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void* buffer) {
  mpit::Meter& meter = adjustable(session, handle, MPI_T_ERR_PVAR_NO_WRITE);
  store_value(buffer, meter.read());
  meter.write(0);
}

// Categories

inline const mpit::Category& category_at(int index) { return item_at(all_categories(), index); }

inline void t_category_get_num(int& count) { count = static_cast<int>(all_categories().size()); }
inline void t_category_changed(int& stamp) { stamp = 0; }

inline void t_category_get_index(std::string_view name, int& index) {
  index = index_where(all_categories(), [&](const auto& each) { return each.name == name; });
}

inline void t_category_get_info(int index, char* name, int* name_length, char* help,
                                int* help_length, int* control_variables,
                                int* performance_variables, int* categories) {
  const mpit::Category& category = category_at(index);
  tell(name, name_length, category.name);
  tell(help, help_length, category.help);
  tell(control_variables, static_cast<int>(category.control_variables.size()));
  tell(performance_variables, static_cast<int>(category.performance_variables.size()));
  tell(categories, static_cast<int>(category.categories.size()));
}

inline void t_category_get_num_events(int index, int& count) {
  count = static_cast<int>(category_at(index).events.size());
}

inline void list_members(const std::vector<int>& members, int room, int* indices) {
  const std::span<int> out = array_of(indices, room, "indices");
  std::copy_n(members.begin(), std::min(members.size(), out.size()), out.begin());
}

inline void t_category_get_cvars(int index, int room, int* indices) {
  list_members(category_at(index).control_variables, room, indices);
}

inline void t_category_get_pvars(int index, int room, int* indices) {
  list_members(category_at(index).performance_variables, room, indices);
}

inline void t_category_get_events(int index, int room, int* indices) {
  list_members(category_at(index).events, room, indices);
}

inline void t_category_get_categories(int index, int room, int* indices) {
  list_members(category_at(index).categories, room, indices);
}

// Starting and ending

inline void t_init_thread(int required, int& provided) {
  if (required != MPI_THREAD_SINGLE && required != MPI_THREAD_FUNNELED &&
      required != MPI_THREAD_SERIALIZED && required != MPI_THREAD_MULTIPLE) {
    throw Refusal(MPI_T_ERR_INVALID);
  }
  try {
    settings();
  } catch (const Error& error) {
    log("MPI_T_init_thread: {}", error.what());
    throw Refusal(MPI_T_ERR_CANNOT_INIT);
  }
  if (required == MPI_THREAD_MULTIPLE) process_lock.admit_threads();
  provided = required;
  ++tool_users;
}

inline void t_finalize() {
  if (tool_users == 1) {
    close_registrations();
    controls().objects.clear();
    meter_sessions().objects.clear();
  }
  --tool_users;
}

}  // namespace weft::bindings

#include <tools.inc>
