// A receive from MPI_ANY_SOURCE is interrupted while its communicator has a death that the program
// has not acknowledged: a wait for it ends with an error, and the receive stays posted.
#pragma once

#include "abi/process_state.hpp"
#include "core/object/errhandler.hpp"
#include "core/p2p/progress/engine.hpp"

namespace weft::bindings {

inline bool has_losses() { return process_engine != nullptr && process_engine->has_losses(); }

inline bool is_wildcard(const Request& request) {
  return request.is_programs_receive() &&
         static_cast<const Receive&>(request).pattern.source == any_source;
}

// The death, or null.
inline const Error* interruption_of(const Request& request) {
  const Matcher* lane =
      is_wildcard(request) ? static_cast<const Receive&>(request).matcher : nullptr;
  if (lane == nullptr || !lane->troubled()) return nullptr;
  return process_engine->context_at(lane->address)->unacknowledged_failure();
}

[[gnu::cold, gnu::noinline]] inline OwnedError pending_error_of(const Request& interrupted) {
  return {{ErrorClass::proc_failed_pending, interruption_of(interrupted)->what()},
          interrupted.owner()};
}

[[gnu::noinline]] inline void await_wildcard(Engine& engine, const Request& request) {
  if (interruption_of(request) != nullptr) poll(engine);
  wait_until(
      engine, [&] { return request.done() || interruption_of(request) != nullptr; },
      [&] { return Needs{.requests = {&request}}; });
  if (!request.done()) throw pending_error_of(request);
}

[[gnu::always_inline]] inline void block_unless_interrupted(Engine& engine,
                                                            const Request& request) {
  if (is_wildcard(request) && engine.config().tolerates_failures) [[unlikely]]
    return await_wildcard(engine, request);
  block_until_done(engine, request);
}

}  // namespace weft::bindings
