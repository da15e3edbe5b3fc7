#pragma once

#include <functional>
#include <list>
#include <map>

#include "transports/net/reactor.hpp"

namespace weft::net {

// The listening end of one connection's handshake. It is called when there may be input, and
// returns whether it is over. It admits the connection by moving the socket away.
using Handshake = std::function<bool(WatchedSocket&)>;

// What a listener's connections are for.
class Service {
 public:
  virtual Handshake begin_handshake(const WatchedSocket& socket) = 0;

 protected:
  ~Service() = default;
};

// Listeners, and the connections that have not yet proved a secret.
class Acceptor final : Watcher {
 public:
  // Past this many, the oldest unproved connection is dropped. A real peer then connects again.
  static constexpr std::size_t max_pending = 128;
  static constexpr std::chrono::seconds max_time_unproved{10};

  // With `wait`, new connections stay in the kernel until the next sweep. With `fail`, an unproved
  // connection makes room, and if there is none the acceptor throws.
  enum class OutOfDescriptors : bool { wait, fail };

  // A listener is left after `batch` unproved connections, so that a flood cannot hold the process.
  Acceptor(std::size_t batch, OutOfDescriptors policy) : batch_(batch), policy_(policy) {}

  // A listener is pinned if the user chose its port.
  void add(WatchedSocket listener, Service& service, bool pinned = false);
  void close(const Service& service);
  std::vector<SocketAddress> pinned_endpoints() const;

  // Looks at every socket, ready or not. Returns whether a connection was admitted.
  bool serve_all();
  // Drops the connections that are overdue with their proof, at most once a second. Returns whether
  // it was time, so that the owner can check its own connections as often.
  bool sweep(std::chrono::seconds timeout);

 private:
  struct Listener {
    WatchedSocket socket;
    Service* service;
    bool pinned;
  };
  struct Pending {
    WatchedSocket socket;
    Service* service;
    Clock::time_point since;
    Handshake handshake;
  };
  enum class Outcome : std::uint8_t { pending, refused, admitted };

  bool serve(int descriptor) override;
  bool accept_from(const Listener& listener);
  void lack_descriptor(const Listener& listener);
  Outcome advance(std::list<Pending>::iterator connection);
  void drop_oldest();

  std::size_t batch_;
  OutOfDescriptors policy_;
  std::map<int, Listener> listeners_;  // by descriptor
  std::list<Pending> pending_;         // oldest first
  Clock::time_point next_sweep_;
};

}  // namespace weft::net
