#pragma once

#include "core/p2p/progress/waiter.hpp"

namespace weft {

// Looks into each long wait: fails it if it can never end, and tells an overseer what it needs to
// find a deadlock.
class Watch {
 public:
  explicit Watch(Engine& engine) : engine_(engine) {}
  void operator()(const Stall& stall);

 private:
  bool is_stalled(const Stall& stall) const;

  Engine& engine_;
  Clock::time_point stalled_lull_;  // the start of the last lull that the overseer was told of
};

}  // namespace weft
