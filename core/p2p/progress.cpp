#include "core/p2p/progress.hpp"

#include "core/p2p/engine.hpp"
#include "core/p2p/waiting.hpp"

namespace weft {
namespace {

// Most waits of a busy program end within these turns, which read no clock and call nothing but
// the transports.
constexpr int first_turns = 256;

template <class Test>
[[gnu::always_inline]] inline void block(Engine& engine, const Test& over) {
  const bool alone = !engine.surroundings().crowded && !engine_lock::enabled;
  for (int turns = alone ? first_turns : 1; turns > 0; --turns) {
    const bool moved = engine.progress(Look::quick);
    if (over()) return;
    if (!moved) relax_cpu();
  }
  engine.waiting().block(Condition(over));
}

}  // namespace

void block_until(Engine& engine, Condition condition) { block(engine, condition); }

void block_until_done(Engine& engine, const Request& request) {
  // With threads, the inbox awaits the latest waiter's request until any of the waits ends.
  engine.inbox().await(&request);
  block(engine, [&] { return request.done(); });
  engine.inbox().await(nullptr);
}

void poll(Engine& engine) {
  engine.inbox().await(nullptr);
  engine.waiting().after_poll(engine.progress(Look::thorough));
}

void end_burst(Engine& engine) {
  if (engine.outbox().in_burst()) [[unlikely]]
    engine.progress(Look::quick);
}

void flush(Engine& engine) {
  wait_until(engine, [&] { return engine.drained(); });
}

}  // namespace weft
