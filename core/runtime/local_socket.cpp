#include "core/runtime/local_socket.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "core/base/error.hpp"
#include "core/runtime/secret.hpp"
#include "core/runtime/unix_socket.hpp"

namespace weft {
namespace {

Descriptor open_socket(int flags) {
  return {::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0), "open a local socket"};
}

ucred peer_credentials(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0) {
    fail_system("identify the peer of a local socket");
  }
  return peer;
}

}  // namespace

LocalSocket LocalSocket::connect(LocalAddress address) {
  LocalSocket socket(open_socket(0));
  const AbstractName name("weft", address);
  if (TEMP_FAILURE_RETRY(::connect(socket.descriptor(), name.get(), name.size())) < 0) {
    if (errno == ECONNREFUSED) return {};
    fail_system("connect to a local socket");
  }
  if (!socket.peer_is_this_user()) return {};
  return socket;
}

pid_t LocalSocket::peer_process() const { return peer_credentials(descriptor()).pid; }

bool LocalSocket::peer_is_this_user() const {
  return peer_credentials(descriptor()).uid == geteuid();
}

bool LocalSocket::send(std::span<const std::byte> message, int attached) const {
  FdMessage fd_message(message);
  fd_message.attach(attached);
  if (TEMP_FAILURE_RETRY(sendmsg(descriptor(), fd_message.header(), MSG_NOSIGNAL)) >= 0)
    return true;
  if (errno == EPIPE || errno == ECONNRESET) return false;
  fail_system("send on a local socket");
}

std::optional<LocalSocket::Received> LocalSocket::receive(std::span<std::byte> buffer,
                                                          Wait wait) const {
  FdMessage fd_message(buffer);
  const int flags = MSG_CMSG_CLOEXEC | (wait == Wait::yes ? 0 : MSG_DONTWAIT);
  ssize_t size = 0;
  // A peer that closed with messages unread causes one ECONNRESET, ahead of those that it sent.
  while ((size = recvmsg(descriptor(), fd_message.header(), flags)) < 0) {
    if (errno == EAGAIN) return std::nullopt;
    if (errno != EINTR && errno != ECONNRESET) fail_system("receive on a local socket");
  }
  const int attached = fd_message.attached();
  if (attached < 0 && (fd_message.header()->msg_flags & MSG_CTRUNC) != 0) {
    fail(ErrorClass::other, "cannot receive a descriptor: Too many open files");
  }
  return Received{static_cast<std::size_t>(size), Descriptor(attached)};
}

LocalListener::LocalListener(LocalAddress address)
    : address_(address), socket_(open_socket(SOCK_NONBLOCK)) {}

LocalListener::LocalListener() : LocalListener(random_value<LocalAddress>()) {
  if (!listen()) fail_system("listen on a local socket");
}

std::optional<LocalListener> LocalListener::at(LocalAddress address) {
  LocalListener listener(address);
  if (!listener.listen()) return std::nullopt;
  return listener;
}

bool LocalListener::listen() const {
  const AbstractName name("weft", address_);
  if (bind(descriptor(), name.get(), name.size()) == 0 && ::listen(descriptor(), SOMAXCONN) == 0)
    return true;
  if (errno != EADDRINUSE) fail_system("listen on a local socket");
  return false;
}

LocalSocket LocalListener::accept() const {
  while (true) {
    const int number =
        with_room([this] { return accept4(descriptor(), nullptr, nullptr, SOCK_CLOEXEC); });
    if (number < 0 && errno == EAGAIN) return {};
    if (number < 0 && (errno == EINTR || errno == ECONNABORTED)) continue;
    LocalSocket socket(Descriptor(number, "accept a local connection"));
    if (socket.peer_is_this_user()) return socket;
  }
}

Doorbell::Doorbell()
    : address_(random_value<LocalAddress>()),
      socket_(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "open a doorbell") {
  const AbstractName name("weft", address_);
  if (bind(descriptor(), name.get(), name.size()) < 0) fail_system("name a doorbell");
}

void Doorbell::silence() const { recv(descriptor(), nullptr, 0, 0); }

void Doorbell::ring(LocalAddress other) const {
  const AbstractName name("weft", other);
  sendto(descriptor(), "", 1, MSG_NOSIGNAL, name.get(), name.size());
}

}  // namespace weft
