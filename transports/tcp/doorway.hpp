#pragma once

#include <functional>
#include <list>
#include <vector>

#include "transports/tcp/handshake.hpp"
#include "transports/tcp/poller.hpp"

namespace weft::tcp {

// The listeners, and the connections that have not yet proved the secret.
class Doorway final : public Watcher {
 public:
  static constexpr std::size_t max_addresses = 16;
  // Past this many, the oldest unproved connection is dropped. If it was a peer's, the peer
  // connects again and loses nothing.
  static constexpr std::size_t max_strangers = 128;
  static constexpr std::size_t max_sockets = max_addresses + max_strangers;
  using Admit = std::function<void(Socket, const Hello&)>;

  // Listens on the first `max_addresses` of `addresses` that it can. Throws if there is none.
  Doorway(const Job& job, std::span<const Address> addresses, const Poller& poller, Admit admit);

  std::vector<SocketAddress> endpoints() const;
  bool serve(PollDepth depth) override;
  void drop_strangers_from_before(Clock::time_point time);

 private:
  struct Stranger {
    Socket socket;
    Clock::time_point since;
    Arriving<Hello> hello;
  };
  using Strangers = std::list<Stranger>;

  bool accept_from(const Socket& listener);
  // Returns whether the stranger was admitted.
  bool hear(Strangers::iterator stranger);
  Socket remove(Strangers::iterator stranger);

  const Job& job_;
  const Poller& poller_;
  Admit admit_;
  std::vector<Socket> listeners_;
  Strangers strangers_;  // oldest first
};

}  // namespace weft::tcp
