#pragma once

#include <chrono>
#include <future>

#include "core/base/thread.hpp"

namespace weft {

// Ends the process unless it is destroyed in time. A launcher that has been told to outlive its
// ranks leaves the others in its barrier when one dies before it.
class StartDeadline {
 public:
  explicit StartDeadline(std::chrono::seconds limit);
  ~StartDeadline();

 private:
  std::promise<void> start_;
  std::future<void> started_ = start_.get_future();
  Thread thread_;
};

}  // namespace weft
