#include "transports/net/poller.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include "core/base/error.hpp"

namespace weft::net {
namespace {

int milliseconds_until(Clock::time_point deadline) {
  if (deadline == at_once) return 0;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  return deadline == never ? -1
                           : static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, INT_MAX));
}

}  // namespace

Poller::Poller() : epoll_(epoll_create1(EPOLL_CLOEXEC), "create an epoll set") {}

void Poller::change(int descriptor, std::uint32_t before, std::uint32_t after) const {
  if (before == after) return;
  epoll_event event{after, {.fd = descriptor}};
  const int operation = before == 0 ? EPOLL_CTL_ADD : (after == 0 ? EPOLL_CTL_DEL : EPOLL_CTL_MOD);
  if (epoll_ctl(epoll_.get(), operation, descriptor, &event) != 0 && after != 0)
    fail_system("watch a descriptor");
}

std::vector<int> Poller::wait(Clock::time_point deadline) const {
  std::array<epoll_event, batch> events;  // NOLINT(*-member-init): epoll_wait fills it
  const auto count = TEMP_FAILURE_RETRY(
      epoll_wait(epoll_.get(), events.data(), events.size(), milliseconds_until(deadline)));
  if (count < 0) fail_system("wait on an epoll set");
  std::vector<int> ready(count);
  for (std::size_t i = 0; i < ready.size(); ++i) ready[i] = events[i].data.fd;
  return ready;
}

}  // namespace weft::net
