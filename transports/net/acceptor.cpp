#include "transports/net/acceptor.hpp"

#include <poll.h>

#include <algorithm>
#include <cerrno>

#include "core/base/error.hpp"

namespace weft::net {

void Acceptor::add(WatchedSocket listener, Service& service, bool pinned) {
  listener.watch(EPOLLIN, this);
  const int descriptor = listener.descriptor();
  listeners_.emplace(descriptor, Listener{std::move(listener), &service, pinned});
}

void Acceptor::close(const Service& service) {
  std::erase_if(listeners_, [&](const auto& entry) { return entry.second.service == &service; });
  pending_.remove_if([&](const Pending& each) { return each.service == &service; });
}

std::vector<SocketAddress> Acceptor::pinned_endpoints() const {
  std::vector<SocketAddress> endpoints;
  for (const auto& [descriptor, listener] : listeners_) {
    if (listener.pinned) endpoints.push_back(listener.socket.local());
  }
  return endpoints;
}

bool Acceptor::serve(int descriptor) {
  if (const auto listener = listeners_.find(descriptor); listener != listeners_.end())
    return accept_from(listener->second);
  const auto descriptor_of = [](const Pending& each) { return each.socket.descriptor(); };
  return advance(std::ranges::find(pending_, descriptor, descriptor_of)) == Outcome::admitted;
}

bool Acceptor::serve_all() {
  bool admitted = false;
  for (auto next = pending_.begin(); next != pending_.end();)
    admitted |= advance(next++) == Outcome::admitted;
  for (const auto& [descriptor, listener] : listeners_) admitted |= accept_from(listener);
  return admitted;
}

bool Acceptor::accept_from(const Listener& listener) {
  bool admitted = false;
  for (std::size_t unproved = 0; unproved < batch_;) {
    WatchedSocket socket = listener.socket.accept();
    if (!socket) {
      if (errno == EMFILE || errno == ENFILE) lack_descriptor(listener);
      break;
    }
    socket.watch(EPOLLIN, this);
    Handshake handshake = listener.service->begin_handshake(socket);
    pending_.push_back({std::move(socket), listener.service, Clock::now(), std::move(handshake)});
    if (advance(std::prev(pending_.end())) == Outcome::admitted) {
      admitted = true;
    } else {
      ++unproved;
    }
    if (pending_.size() > max_pending) drop_oldest();
  }
  return admitted;
}

void Acceptor::lack_descriptor(const Listener& listener) {
  if (policy_ == OutOfDescriptors::wait) return listener.socket.watch(0, nullptr);
  // The kernel reports the lack even if nobody waits.
  if (!listener.socket.is_ready(POLLIN)) return;
  if (pending_.empty()) fail_system("accept a TCP connection");
  drop_oldest();
}

// The connection is off the list meanwhile, since a handshake that ends may throw or call `close`.
Acceptor::Outcome Acceptor::advance(std::list<Pending>::iterator connection) {
  const auto place = std::next(connection);
  std::list<Pending> taken;
  taken.splice(taken.end(), pending_, connection);
  if (connection->handshake(connection->socket))
    return connection->socket ? Outcome::refused : Outcome::admitted;
  pending_.splice(place, taken);
  return Outcome::pending;
}

// Its proof may have come while this process was computing.
void Acceptor::drop_oldest() {
  if (advance(pending_.begin()) == Outcome::pending) pending_.pop_front();
}

bool Acceptor::sweep(std::chrono::seconds timeout) {
  const Clock::time_point now = Clock::now();
  if (now < next_sweep_) return false;
  next_sweep_ = now + std::chrono::seconds(1);
  const Clock::time_point overdue = now - std::min(timeout, max_time_unproved);
  while (!pending_.empty() && pending_.front().since < overdue) drop_oldest();
  for (const auto& [descriptor, listener] : listeners_) listener.socket.watch(EPOLLIN, this);
  return true;
}

}  // namespace weft::net
