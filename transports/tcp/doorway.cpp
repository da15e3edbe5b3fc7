#include "transports/tcp/doorway.hpp"

#include <poll.h>
#include <sys/epoll.h>

#include <cerrno>

#include "core/base/error.hpp"

namespace weft::tcp {

Doorway::Doorway(const Job& job, std::span<const Address> addresses, const Poller& poller,
                 Admit admit)
    : job_(job), poller_(poller), admit_(std::move(admit)) {
  for (const Address& address : addresses) {
    if (listeners_.size() == max_addresses) break;
    // An IPv6 address cannot be bound while it is tentative.
    if (Socket listener = Socket::listen(address)) {
      poller_.change(listener.descriptor(), 0, EPOLLIN, this);
      listeners_.push_back(std::move(listener));
    }
  }
  if (listeners_.empty()) fail_system("listen for TCP connections");
}

std::vector<SocketAddress> Doorway::endpoints() const {
  std::vector<SocketAddress> endpoints;
  for (const Socket& listener : listeners_) endpoints.push_back(listener.local());
  return endpoints;
}

bool Doorway::serve(PollDepth) {
  bool admitted = false;
  for (auto next = strangers_.begin(); next != strangers_.end();) admitted |= hear(next++);
  for (const Socket& listener : listeners_) {
    // A stream of strangers must not keep this process here.
    for (std::size_t unproved = 0; unproved < max_strangers && accept_from(listener);) {
      if (hear(std::prev(strangers_.end()))) {
        admitted = true;
      } else {
        ++unproved;
      }
      if (strangers_.size() > max_strangers) remove(strangers_.begin());
    }
  }
  return admitted;
}

bool Doorway::accept_from(const Socket& listener) {
  Socket socket = listener.accept();
  if (socket) {
    poller_.change(socket.descriptor(), 0, EPOLLIN, this);
    strangers_.push_back({std::move(socket), Clock::now(), {}});
    return true;
  }
  if (errno == EMFILE || errno == ENFILE) {
    // The kernel says this even if nobody waits.
    if (pollfd waiting{listener.descriptor(), POLLIN, 0}; poll(&waiting, 1, 0) <= 0) return false;
    if (strangers_.empty()) fail_system("accept a TCP connection");
    remove(strangers_.begin());
  }
  return false;
}

bool Doorway::hear(Strangers::iterator stranger) {
  const bool open = stranger->hello.read(stranger->socket);
  if (open && !stranger->hello.is_complete()) return false;
  const Hello hello = stranger->hello.message;
  Socket socket = remove(stranger);
  if (!open || !hello.is_proved(job_.name_of(job_.self()), job_.secret(), socket)) return false;
  admit_(std::move(socket), hello);
  return true;
}

Socket Doorway::remove(Strangers::iterator stranger) {
  poller_.change(stranger->socket.descriptor(), EPOLLIN, 0, this);
  Socket socket = std::move(stranger->socket);
  strangers_.erase(stranger);
  return socket;
}

void Doorway::drop_strangers_from_before(Clock::time_point time) {
  if (strangers_.empty() || strangers_.front().since >= time) return;
  // A hello may have come while this process was computing.
  serve(PollDepth::quick);
  while (!strangers_.empty() && strangers_.front().since < time) remove(strangers_.begin());
}

}  // namespace weft::tcp
