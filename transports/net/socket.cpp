#include "transports/net/socket.hpp"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cerrno>
#include <climits>

namespace weft::net {
namespace {

constexpr int socket_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;
// A socket that was taken over may be a blocking one.
constexpr int io_flags = MSG_NOSIGNAL | MSG_DONTWAIT;
constexpr int tcp_rto_max_ms = 44;  // TCP_RTO_MAX_MS, from Linux 6.15 on

SocketAddress endpoint_by(int (*ask)(int, sockaddr*, socklen_t*), int descriptor) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  ask(descriptor, reinterpret_cast<sockaddr*>(&storage), &size);
  return SocketAddress::from(reinterpret_cast<sockaddr*>(&storage)).value_or(SocketAddress{});
}

int apply(int (*call)(int, const sockaddr*, socklen_t), int descriptor,
          const SocketAddress& endpoint) {
  const sockaddr_storage storage = endpoint.native();
  return call(descriptor, reinterpret_cast<const sockaddr*>(&storage), sizeof storage);
}

template <class Value>
Value option_of(int descriptor, int level, int option) {
  Value value{};
  socklen_t size = sizeof value;
  getsockopt(descriptor, level, option, &value, &size);
  return value;
}

msghdr message_of(std::span<const iovec> pieces) {
  msghdr message{};
  message.msg_iov = const_cast<iovec*>(pieces.data());
  message.msg_iovlen = pieces.size();
  return message;
}

ssize_t outcome(ssize_t result) {
  if (result >= 0) return result;
  return errno == EAGAIN || errno == EINTR ? 0 : Socket::ended;
}

}  // namespace

void Socket::set(int level, int option, int value) const {
  setsockopt(descriptor(), level, option, &value, sizeof value);
}

Socket Socket::open(int family) {
  Socket made(with_room([&] { return ::socket(family, SOCK_STREAM | socket_flags, 0); }));
  // Accepted sockets inherit this from their listener.
  if (made && family != AF_UNIX) made.set(IPPROTO_TCP, TCP_NODELAY, 1);
  return made;
}

Socket Socket::listen(const Address& address, std::uint16_t port) {
  Socket made = open(address.is_v4() ? AF_INET : AF_INET6);
  // A server that restarts must not wait for its old connections to time out.
  if (made && port != 0) made.set(SOL_SOCKET, SO_REUSEADDR, 1);
  // The backlog holds every peer that connects while this process computes; the kernel caps it.
  const bool listening = made && apply(::bind, made.descriptor(), {address, port}) == 0 &&
                         ::listen(made.descriptor(), INT_MAX) == 0;
  return listening ? std::move(made) : Socket();
}

Socket Socket::bind(const Address& address) {
  Socket made = open(address.is_v4() ? AF_INET : AF_INET6);
  return made && apply(::bind, made.descriptor(), {address, 0}) == 0 ? std::move(made) : Socket();
}

Socket Socket::start_connecting(const SocketAddress& endpoint) {
  Socket made = open(endpoint.address.is_v4() ? AF_INET : AF_INET6);
  const bool started =
      made && (apply(::connect, made.descriptor(), endpoint) == 0 || errno == EINPROGRESS);
  return started ? std::move(made) : Socket();
}

Socket Socket::accept() const {
  return Socket(with_room([&] { return accept4(descriptor(), nullptr, nullptr, socket_flags); }));
}

SocketAddress Socket::local() const { return endpoint_by(getsockname, descriptor()); }
SocketAddress Socket::remote() const { return endpoint_by(getpeername, descriptor()); }
int Socket::take_error() const { return option_of<int>(descriptor(), SOL_SOCKET, SO_ERROR); }

// The plain calls are measurably cheaper than those that take a vector.
ssize_t Socket::write(std::span<const iovec> pieces) const {
  if (pieces.size() == 1)
    return outcome(::send(descriptor(), pieces[0].iov_base, pieces[0].iov_len, io_flags));
  const msghdr message = message_of(pieces);
  return outcome(sendmsg(descriptor(), &message, io_flags));
}

ssize_t Socket::read(std::span<const iovec> pieces) const {
  msghdr message = message_of(pieces);
  const ssize_t result = pieces.size() == 1
                             ? recv(descriptor(), pieces[0].iov_base, pieces[0].iov_len, io_flags)
                             : recvmsg(descriptor(), &message, io_flags);
  if (result != 0) return outcome(result);
  errno = 0;
  return ended;
}

bool Socket::all_acknowledged() const {
  int bytes = 0;
  ioctl(descriptor(), SIOCOUTQ, &bytes);
  return bytes == 0;
}

void Socket::acknowledge_now() const { set(IPPROTO_TCP, TCP_QUICKACK, 1); }

bool Socket::is_established() const {
  return option_of<tcp_info>(descriptor(), IPPROTO_TCP, TCP_INFO).tcpi_state == TCP_ESTABLISHED;
}

void Socket::probe_when_idle(std::chrono::seconds timeout) const {
  const int seconds = static_cast<int>(timeout.count());
  const int interval = std::clamp(seconds / 4, 1, 120);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, interval);
  set(IPPROTO_TCP, TCP_KEEPINTVL, interval);
  set(IPPROTO_TCP, TCP_KEEPCNT, std::max((seconds - 1) / interval, 1));
  // Without this the probes of a full socket back off until they are two minutes apart.
  set(IPPROTO_TCP, tcp_rto_max_ms, interval * 1000);
}

bool Socket::is_silent(std::chrono::seconds timeout) const {
  const auto info = option_of<tcp_info>(descriptor(), IPPROTO_TCP, TCP_INFO);
  // One probe may simply be on its way.
  const bool unanswered = info.tcpi_retransmits > 0 || info.tcpi_probes > 1;
  const std::chrono::milliseconds quiet(
      std::min(info.tcpi_last_ack_recv, info.tcpi_last_data_recv));
  return unanswered && quiet >= timeout;
}

}  // namespace weft::net
