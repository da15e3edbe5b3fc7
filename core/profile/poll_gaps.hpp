#pragma once

#include "core/profile/rank_profile.hpp"

namespace weft::profile {

// Tells whether a thread did work of its own between two polls, such as calls of MPI_Test. A gap is
// idle if it is very short, or if the thread slept or had no core for nearly all of it.
class PollGaps {
 public:
  // The thread has polled in vain, after some other call.
  void begin_loop();
  // For each later poll of the loop, which took `duration`.
  bool was_idle(Nanos gap, Nanos duration);

 private:
  // The thread's CPU time, if it has done nothing but poll since that was last read.
  Nanos expected_cpu_time_ = 0;
};

}  // namespace weft::profile
