#include "transports/net/reactor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <climits>

#include "core/runtime/unix_socket.hpp"

namespace weft::net {
namespace {

int apply_locally(int (*call)(int, const sockaddr*, socklen_t), const Socket& socket,
                  LocalAddress address) {
  const AbstractName name("weft-door", address);
  return call(socket.descriptor(), name.get(), name.size());
}

}  // namespace

void Reactor::watch(int descriptor, std::uint32_t events, Watcher* watcher) {
  if (descriptor >= std::ssize(by_descriptor_)) by_descriptor_.resize(descriptor + 1);
  const Entry before = std::exchange(by_descriptor_[descriptor], {watcher, events});
  poller_.change(descriptor, before.events, events);
}

bool Reactor::serve(PollDepth depth) {
  bool moved = false;
  // Successive calls go round the ready descriptors, so this reaches each of them.
  for (std::size_t seen = 0; seen < by_descriptor_.size(); seen += Poller::batch) {
    const std::vector<int> ready = poller_.wait(at_once);
    for (const int descriptor : ready) {
      const Entry entry = by_descriptor_[descriptor];
      if (entry.events != 0) moved |= entry.watcher->serve(descriptor);
    }
    if (ready.size() < Poller::batch || depth == PollDepth::quick) break;
  }
  return moved;
}

void Reactor::forget_after_fork() const {
  const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  // The epoll set is the parent's too.
  dup3(nothing.get(), poller_.descriptor(), O_CLOEXEC);
  for (int descriptor = 0; descriptor < std::ssize(by_descriptor_); ++descriptor) {
    if (by_descriptor_[descriptor].watcher != nullptr) dup3(nothing.get(), descriptor, O_CLOEXEC);
  }
}

WatchedSocket& WatchedSocket::operator=(WatchedSocket&& other) noexcept {
  std::swap<Socket>(*this, other);
  std::swap(reactor_, other.reactor_);
  std::swap(local_, other.local_);
  return *this;
}

WatchedSocket WatchedSocket::listen_locally(Reactor& reactor, LocalAddress address) {
  Socket made = Socket::open(AF_UNIX);
  if (!made || apply_locally(::bind, made, address) != 0 ||
      ::listen(made.descriptor(), INT_MAX) != 0)
    return {};
  return {reactor, std::move(made), true};
}

WatchedSocket WatchedSocket::connect_locally(Reactor& reactor, LocalAddress address) {
  WatchedSocket made(reactor, Socket::open(AF_UNIX), true);
  if (!made || apply_locally(::connect, made, address) != 0) return {};
  if (made.peer_is_this_user()) return made;
  errno = EACCES;
  return {};
}

WatchedSocket WatchedSocket::accept() const {
  WatchedSocket caller(*reactor_, Socket::accept(), local_);
  if (!caller || !local_ || caller.peer_is_this_user()) return caller;
  errno = EACCES;
  return {};
}

bool WatchedSocket::peer_is_this_user() const {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(descriptor(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == geteuid();
}

bool WatchedSocket::is_ready(short events) const {
  pollfd watched{descriptor(), events, 0};
  return ::poll(&watched, 1, 0) > 0;
}

void WatchedSocket::send_bytes(std::span<const std::byte> bytes, int attached) const {
  FdMessage fd_message(bytes);
  fd_message.attach(attached);
  sendmsg(descriptor(), fd_message.header(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

Descriptor WatchedSocket::peek_attached() const {
  std::byte first{};
  FdMessage fd_message({&first, 1});
  const ssize_t size =
      recvmsg(descriptor(), fd_message.header(), MSG_PEEK | MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  return Descriptor(size > 0 ? fd_message.attached() : -1);
}

}  // namespace weft::net
