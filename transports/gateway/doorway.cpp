#include "transports/gateway/doorway.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "core/base/error.hpp"

namespace weft::gateway {

LocalAddress Doorway::listen_locally(Reception& owner) {
  const LocalAddress address = random_value<LocalAddress>() | 1;
  Wire wire = Wire::listen_locally(sockets_, address);
  if (!wire) fail_system("listen on a local socket");
  add(std::move(wire), owner, false);
  return address;
}

std::vector<tcp::SocketAddress> Doorway::listen(Reception& owner,
                                                std::span<const tcp::Address> addresses,
                                                std::uint16_t number) {
  std::vector<tcp::SocketAddress> endpoints;
  for (const tcp::Address& address : addresses) {
    tcp::Socket socket = tcp::Socket::listen(address, number);
    if (socket) {
      endpoints.push_back(socket.local());
      add({sockets_, std::move(socket), false}, owner, number != 0);
    } else if (errno != EADDRNOTAVAIL) {  // An IPv6 address cannot be bound while it is tentative.
      const char* cause = std::strerror(errno);
      fail(ErrorClass::port, "cannot listen on {}: {}", tcp::SocketAddress{address, number}.text(),
           cause);
    }
  }
  return endpoints;
}

void Doorway::add(Wire wire, Reception& owner, bool pinned) {
  wire.watch(EPOLLIN, this);
  const int descriptor = wire.descriptor();
  listeners_.emplace(descriptor, Listener{std::move(wire), &owner, pinned});
}

void Doorway::close(const Reception& owner) {
  std::erase_if(listeners_, [&](const auto& entry) { return entry.second.owner == &owner; });
  strangers_.remove_if([&](const Stranger& stranger) { return stranger.owner == &owner; });
}

std::vector<tcp::SocketAddress> Doorway::pinned_endpoints() const {
  std::vector<tcp::SocketAddress> endpoints;
  for (const auto& [descriptor, listener] : listeners_) {
    if (listener.pinned) endpoints.push_back(listener.wire.socket().local());
  }
  return endpoints;
}

bool Doorway::serve(int descriptor) {
  if (const auto listener = listeners_.find(descriptor); listener != listeners_.end()) {
    accept_from(listener->second);
  } else {
    hear(std::ranges::find(strangers_, descriptor,
                           [](const Stranger& each) { return each.wire.descriptor(); }));
  }
  return true;
}

void Doorway::accept_from(const Listener& listener) {
  // A stream of strangers must not keep this process here.
  constexpr int most_at_once = 16;
  for (int accepted = 0; accepted < most_at_once; ++accepted) {
    Wire wire = listener.wire.accept();
    if (!wire) {
      if (errno != EMFILE && errno != ENFILE) return;
      // Out of descriptors: callers wait in the kernel until the next second's round.
      return listener.wire.watch(0, nullptr);
    }
    if (strangers_.size() == max_strangers) drop_oldest();
    const Challenge challenge{{}, random_value<Secret>()};
    wire.say(challenge);
    wire.watch(EPOLLIN, this);
    strangers_.push_back({std::move(wire), listener.owner, Clock::now(), challenge, {}});
  }
}

bool Doorway::hear(Strangers::iterator stranger) {
  const Proof& arriving = stranger->proof.message;
  const bool may_be_real =
      stranger->proof.read(stranger->wire.socket()) &&
      (stranger->proof.filled < sizeof(Banner) || arriving.banner.objection().empty());
  if (may_be_real && !stranger->proof.is_complete()) return false;
  Stranger heard = std::move(*stranger);
  strangers_.erase(stranger);
  if (!may_be_real) return true;

  const Proof& proof = heard.proof.message;
  Reception& reception = proof.purpose == Purpose::external_peer ? process_ : *heard.owner;
  const bool belongs = proof.purpose == Purpose::external_peer ||
                       (proof.purpose == Purpose::port && heard.owner != &process_);
  if (belongs && proof.meets(heard.challenge, reception.secret())) {
    heard.wire.watch(0, nullptr);
    reception.receive(std::move(heard.wire), proof);
  } else {
    heard.wire.say(Verdict{});
  }
  return true;
}

// Its proof may have come while this process was busy.
void Doorway::drop_oldest() {
  if (!hear(strangers_.begin())) strangers_.pop_front();
}

void Doorway::drop_strangers_from_before(Clock::time_point time) {
  while (!strangers_.empty() && strangers_.front().since < time) drop_oldest();
  for (const auto& [descriptor, listener] : listeners_) listener.wire.watch(EPOLLIN, this);
}

}  // namespace weft::gateway
