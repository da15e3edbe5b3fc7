#pragma once

#include <sys/epoll.h>

#include <chrono>
#include <cstdint>
#include <vector>

#include "core/base/descriptor.hpp"

namespace weft::net {

using Clock = std::chrono::steady_clock;
inline constexpr Clock::time_point never = Clock::time_point::max();
inline constexpr Clock::time_point at_once = Clock::time_point{};

// An epoll set. Closing a descriptor removes it, unless another process has the same open file.
class Poller {
 public:
  static constexpr std::size_t batch = 64;

  Poller();

  // Readable while any watched descriptor is ready.
  int descriptor() const { return epoll_.get(); }
  // Changes the events watched for from `before` to `after`; none is 0.
  void change(int descriptor, std::uint32_t before, std::uint32_t after) const;
  void watch(int descriptor) const { change(descriptor, 0, EPOLLIN); }
  void forget(int descriptor) const { change(descriptor, EPOLLIN, 0); }
  // A batch of the ready descriptors, those that have waited longest first. Empty at the deadline.
  std::vector<int> wait(Clock::time_point deadline) const;

 private:
  Descriptor epoll_;
};

}  // namespace weft::net
