#include "core/p2p/request/wait.hpp"

#include "core/p2p/progress/engine.hpp"
#include "core/p2p/progress/waiter.hpp"

namespace weft {
namespace {

// The first turns of a wait, which keep no records. Returns whether it is over.
template <class Test>
[[gnu::always_inline]] inline bool spin(Engine& engine, const Test& over) {
  engine.waiting().note_visit();
  for (int turns = engine.first_turns(); turns > 0; --turns) {
    const bool moved = engine.progress(PollDepth::quick);
    if (over()) return true;
    if (engine_lock::wanted()) break;
    if (moved || turns == 1) continue;
    engine.config().crowded() ? engine.give_turn() : relax_cpu();
  }
  return false;
}

}  // namespace

void block_until(Engine& engine, const Condition& condition) {
  if (!spin(engine, condition)) engine.waiting().block(condition);
}

void block_until_done(Engine& engine, const Request& request) {
  // With threads, the inbox awaits the latest waiter's request until any of the waits ends.
  engine.inbox().await(&request);
  const auto done = [&] { return request.done(); };
  if (!spin(engine, done)) {
    engine.waiting().block(Condition(done, [&] { return Needs{.requests = {&request}}; }));
  }
  engine.inbox().await(nullptr);
}

void poll(Engine& engine) {
  engine.inbox().seek(nullptr);
  poll_for_sought(engine);
}

void poll_for_sought(Engine& engine) {
  engine.inbox().await(nullptr);
  engine.waiting().after_poll(engine.progress(PollDepth::thorough));
}

void end_burst(Engine& engine) {
  if (engine.outbox().in_burst()) [[unlikely]]
    engine.progress(PollDepth::quick);
}

void flush(Engine& engine) {
  wait_until(engine, [&] { return engine.drained(); });
}

}  // namespace weft
