#pragma once

#include "transports/gateway/formats.hpp"
#include "transports/net/acceptor.hpp"

namespace weft::gateway {

// Listens for a port or for the process, and takes the connections that prove its secret. External
// peers may connect to a port's listener too, so one hole in a firewall is enough.
class Authenticator final : net::Service {
 public:
  // Takes a connection whose proof is valid, and sends the reply.
  using Receive = std::function<void(net::WatchedSocket, const Proof&)>;

  // For the process.
  Authenticator(net::Reactor& reactor, net::Acceptor& acceptor, Receive receive)
      : reactor_(reactor), acceptor_(acceptor), process_(*this), receive_(std::move(receive)) {}
  // For one of its ports.
  Authenticator(Authenticator& process, Receive receive)
      : reactor_(process.reactor_),
        acceptor_(process.acceptor_),
        process_(process),
        receive_(std::move(receive)) {}
  Authenticator(const Authenticator&) = delete;
  Authenticator& operator=(const Authenticator&) = delete;
  ~Authenticator() { stop_listening(); }

  // These throw if they cannot. With `number` 0, an address that cannot be bound is passed over.
  LocalAddress listen_locally();
  std::vector<net::SocketAddress> listen(std::span<const net::Address> addresses,
                                         std::uint16_t number);
  void stop_listening() { acceptor_.close(*this); }
  const Secret& secret() const { return secret_; }

 private:
  net::Handshake begin_handshake(const net::WatchedSocket& accepted) override;
  void check(net::WatchedSocket& socket, const Challenge& challenge, const Proof& proof);

  net::Reactor& reactor_;
  net::Acceptor& acceptor_;
  Authenticator& process_;
  Receive receive_;
  Secret secret_ = random_value<Secret>();
};

}  // namespace weft::gateway
