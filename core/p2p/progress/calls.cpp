// The functions that `request/` declares and leaves to the engine, but for sends.

#include "core/p2p/progress/engine.hpp"
#include "core/p2p/request/partitioned.hpp"

namespace weft {

void Task::schedule() { engine_.schedule(*this); }

void block_until(Engine& engine, const Condition& condition) { engine.block_until(condition); }
void block_until_done(Engine& engine, const Request& request) { engine.block_until_done(request); }

void poll(Engine& engine) { engine.poll(false); }
void seek(Engine& engine, const Matcher& lane, Pattern pattern) { engine.seek(lane, pattern); }
void poll_for_sought(Engine& engine) { engine.poll(true); }

void flush(Engine& engine) {
  wait_until(engine, [&] { return engine.drained(); });
}

int take_partition_tag(Engine& engine) { return engine.take_partition_tag(); }
void return_partition_tag(Engine& engine, int tag) { engine.return_partition_tag(tag); }

}  // namespace weft
