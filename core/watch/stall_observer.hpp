#pragma once

#include <vector>

#include "core/p2p/progress/engine.hpp"

namespace weft {

// For a tool that makes calls wait longer than they need to, and so may be the cause of a deadlock.
class StallObserver {
 public:
  // `awaited` is the other ranks that could end the stall; it is empty if they are not known.
  virtual void inspect(const Stall& stall, std::vector<PeerId> awaited) = 0;
  // At rank 0, once the job is deadlocked. If it returns true, the search begins anew.
  virtual bool try_to_end_deadlock() = 0;

 protected:
  ~StallObserver() = default;
};

}  // namespace weft
