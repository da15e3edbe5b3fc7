#include "transports/gateway/wire.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <cerrno>
#include <climits>

#include "core/base/error.hpp"
#include "core/runtime/unix_socket.hpp"

namespace weft::gateway {
namespace {

int apply(int (*call)(int, const sockaddr*, socklen_t), const tcp::Socket& socket,
          LocalAddress address) {
  const AbstractName name("weft-door", address);
  return call(socket.descriptor(), name.get(), name.size());
}

}  // namespace

WatchSet::WatchSet() : set_(epoll_create1(EPOLL_CLOEXEC), "make an epoll set") {}

void WatchSet::watch(int descriptor, std::uint32_t events, Watcher* watcher) {
  if (descriptor >= std::ssize(by_descriptor_)) by_descriptor_.resize(descriptor + 1);
  const std::uint32_t before = std::exchange(by_descriptor_[descriptor], {watcher, events}).events;
  if (before == events) return;
  epoll_event event{events, {.fd = descriptor}};
  const int operation = before == 0 ? EPOLL_CTL_ADD : (events == 0 ? EPOLL_CTL_DEL : EPOLL_CTL_MOD);
  if (epoll_ctl(set_.get(), operation, descriptor, &event) != 0 && events != 0)
    fail_system("watch a socket");
}

bool WatchSet::serve(PollDepth depth) {
  constexpr int batch = 64;
  epoll_event events[batch];
  bool moved = false;
  // Successive calls go round the ready descriptors, so this reaches each of them.
  for (std::size_t seen = 0; seen < by_descriptor_.size(); seen += batch) {
    const int count = epoll_wait(set_.get(), events, batch, 0);
    for (int i = 0; i < count; ++i) {
      const Entry entry = by_descriptor_[events[i].data.fd];
      if (entry.events != 0) moved |= entry.watcher->serve(events[i].data.fd);
    }
    if (count < batch || depth == PollDepth::quick) break;
  }
  return moved;
}

Wire& Wire::operator=(Wire&& other) noexcept {
  std::swap(set_, other.set_);
  std::swap(socket_, other.socket_);
  std::swap(local_, other.local_);
  return *this;
}

Wire Wire::listen_locally(WatchSet& set, LocalAddress address) {
  tcp::Socket made = tcp::Socket::open(AF_UNIX);
  if (!made || apply(::bind, made, address) != 0 || listen(made.descriptor(), INT_MAX) != 0)
    return {};
  return {set, std::move(made), true};
}

Wire Wire::connect_locally(WatchSet& set, LocalAddress address) {
  Wire made(set, tcp::Socket::open(AF_UNIX), true);
  if (!made || apply(::connect, made.socket(), address) != 0) return {};
  if (made.peer_is_this_user()) return made;
  errno = EACCES;
  return {};
}

Wire Wire::accept() const {
  Wire caller(*set_, socket_.accept(), local_);
  if (!caller || !local_ || caller.peer_is_this_user()) return caller;
  errno = EACCES;
  return {};
}

bool Wire::peer_is_this_user() const {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(descriptor(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == geteuid();
}

bool Wire::is_ready(short events) const {
  pollfd watched{descriptor(), events, 0};
  return ::poll(&watched, 1, 0) > 0;
}

void Wire::say_bytes(std::span<const std::byte> bytes, int attached) const {
  FdMessage fd_message(bytes);
  fd_message.attach(attached);
  sendmsg(descriptor(), fd_message.header(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

Descriptor Wire::peek_attached() const {
  std::byte first{};
  FdMessage fd_message({&first, 1});
  const ssize_t size =
      recvmsg(descriptor(), fd_message.header(), MSG_PEEK | MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  return Descriptor(size > 0 ? fd_message.attached() : -1);
}

}  // namespace weft::gateway
