#pragma once

#include <atomic>
#include <cstdint>

namespace weft {

// Any thread may read it. The engine lock keeps writers apart, so they need no atomic instruction.
class SharedCounter {
 public:
  std::uint32_t get() const { return value_.load(std::memory_order_relaxed); }
  void add(int step) { value_.store(get() + step, std::memory_order_relaxed); }

 private:
  std::atomic<std::uint32_t> value_ = 0;
};

}  // namespace weft
