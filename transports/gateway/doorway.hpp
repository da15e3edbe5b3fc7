#pragma once

#include <list>
#include <map>

#include "transports/gateway/formats.hpp"
#include "transports/gateway/wire.hpp"
#include "transports/tcp/handshake.hpp"

namespace weft::gateway {

// Takes the connections that have proved one secret: a port's, or the process's.
class Reception {
 public:
  virtual const Secret& secret() const = 0;
  // Gives the caller its verdict.
  virtual void receive(Wire wire, const Proof& proof) = 0;

 protected:
  ~Reception() = default;
};

// All listeners, and the connections that have not yet proved a secret. ExternalPeers may call at a
// port's listener too, so one hole in a firewall is enough.
class Doorway final : public Watcher {
 public:
  // Past this many, the oldest unproved connection is dropped; a real caller then tries again.
  static constexpr std::size_t max_strangers = 128;

  Doorway(WatchSet& sockets, Reception& process) : sockets_(sockets), process_(process) {}

  // These throw if they cannot. With `number` 0, an address that cannot be bound is passed over.
  LocalAddress listen_locally(Reception& owner);
  std::vector<tcp::SocketAddress> listen(Reception& owner, std::span<const tcp::Address> addresses,
                                         std::uint16_t number);
  void close(const Reception& owner);

  // Those of listeners whose number was chosen by the user.
  std::vector<tcp::SocketAddress> pinned_endpoints() const;

  bool serve(int descriptor) override;
  // Called about once a second.
  void drop_strangers_from_before(Clock::time_point time);

 private:
  struct Listener {
    Wire wire;
    Reception* owner;
    bool pinned;
  };
  struct Stranger {
    Wire wire;
    Reception* owner;
    Clock::time_point since;
    Challenge challenge;
    tcp::Arriving<Proof> proof;
  };
  using Strangers = std::list<Stranger>;

  void add(Wire wire, Reception& owner, bool pinned);
  void accept_from(const Listener& listener);
  // Returns whether the stranger has gone from the list.
  bool hear(Strangers::iterator stranger);
  void drop_oldest();

  WatchSet& sockets_;
  Reception& process_;
  std::map<int, Listener> listeners_;  // by descriptor
  Strangers strangers_;                // oldest first
};

}  // namespace weft::gateway
