#include "transports/gateway/authenticator.hpp"

#include <cerrno>
#include <cstring>

#include "core/base/error.hpp"

namespace weft::gateway {

LocalAddress Authenticator::listen_locally() {
  const LocalAddress address = random_value<LocalAddress>() | 1;
  auto listener = net::WatchedSocket::listen_locally(reactor_, address);
  if (!listener) fail_system("listen on a local socket");
  acceptor_.add(std::move(listener), *this);
  return address;
}

std::vector<net::SocketAddress> Authenticator::listen(std::span<const net::Address> addresses,
                                                      std::uint16_t number) {
  std::vector<net::SocketAddress> endpoints;
  for (const net::Address& address : addresses) {
    if (net::Socket listener = net::Socket::listen(address, number)) {
      endpoints.push_back(listener.local());
      acceptor_.add({reactor_, std::move(listener)}, *this, number != 0);
    } else if (errno != EADDRNOTAVAIL) {  // An IPv6 address cannot be bound while it is tentative.
      const char* cause = std::strerror(errno);
      fail(ErrorClass::port, "cannot listen on {}: {}", net::SocketAddress{address, number}.text(),
           cause);
    }
  }
  return endpoints;
}

net::Handshake Authenticator::begin_handshake(const net::WatchedSocket& accepted) {
  const Challenge challenge{{}, random_value<Secret>()};
  accepted.send(challenge);
  return [this, challenge, proof = net::Partial<Proof>()](net::WatchedSocket& socket) mutable {
    if (!proof.read(socket)) return true;
    if (proof.filled >= sizeof(Banner) && !proof.message.banner.objection().empty()) return true;
    if (proof.is_complete()) check(socket, challenge, proof.message);
    return proof.is_complete();
  };
}

void Authenticator::check(net::WatchedSocket& socket, const Challenge& challenge,
                          const Proof& proof) {
  const bool for_process = proof.purpose == Purpose::external_peer;
  const bool for_port = proof.purpose == Purpose::port && this != &process_;
  Authenticator& owner = for_process ? process_ : *this;
  if (!(for_process || for_port) || !proof.meets(challenge, owner.secret_))
    return socket.send(Reply{});
  socket.watch(0, nullptr);
  owner.receive_(std::move(socket), proof);
}

}  // namespace weft::gateway
