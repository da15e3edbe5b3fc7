#pragma once

#include "core/base/engine_lock.hpp"
#include "core/base/immortal.hpp"
#include "core/comm/process.hpp"
#include "core/mpit/events.hpp"
#include "core/object/error_codes.hpp"
#include "core/runtime/modex.hpp"

// MPI's calls name no library instance, so the one that they drive is found here. The layers below
// keep no such state: they are given what they need.
namespace weft {

inline constinit EngineLock process_lock;
// These are null until the first Init, and then stay until the process exits.
inline Job* process_job = nullptr;
inline Engine* process_engine = nullptr;
inline Process* this_process = nullptr;

inline Process& running_process() {
  if (this_process == nullptr) [[unlikely]]
    fail(ErrorClass::other, "MPI is not initialized");
  return *this_process;
}

// The process's one object of a type, which is made on first use and serves before Init too.
template <class T>
T& process_wide() {
  static Immortal<T> object;
  return *object;
}

inline Modex& process_modex() { return process_wide<Modex>(); }
inline ErrorCodes& error_codes() { return process_wide<ErrorCodes>(); }

inline mpit::EventDispatcher& event_dispatcher() {
  static Immortal<mpit::EventDispatcher> dispatcher(process_lock);
  return *dispatcher;
}

}  // namespace weft
