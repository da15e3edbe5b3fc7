#include "transports/tcp/poller.hpp"

#include <sys/epoll.h>

#include "core/base/error.hpp"

namespace weft::tcp {

Poller::Poller() : set_(epoll_create1(EPOLL_CLOEXEC), "make an epoll set") {}

void Poller::change(int socket, std::uint32_t before, std::uint32_t after, Watcher* watcher) const {
  if (before == after) return;
  epoll_event event{after, {.ptr = watcher}};
  const int operation = before == 0 ? EPOLL_CTL_ADD : after == 0 ? EPOLL_CTL_DEL : EPOLL_CTL_MOD;
  if (epoll_ctl(descriptor(), operation, socket, &event) != 0) fail_system("watch a TCP socket");
}

bool Poller::serve(PollDepth depth, std::size_t watched) const {
  constexpr int batch = 64;
  epoll_event events[batch];
  bool moved = false;
  // Successive calls go round the ready sockets, so this reaches each of them.
  for (std::size_t seen = 0; seen < watched; seen += batch) {
    const int count = epoll_wait(descriptor(), events, batch, 0);
    for (int i = 0; i < count; ++i)
      moved |= static_cast<Watcher*>(events[i].data.ptr)->serve(depth);
    if (count < batch || depth == PollDepth::quick) break;
  }
  return moved;
}

}  // namespace weft::tcp
