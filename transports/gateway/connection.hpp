#pragma once

#include <memory>
#include <optional>
#include <string>

#include "transports/gateway/context.hpp"
#include "transports/gateway/graceful_close.hpp"

namespace weft::gateway {

// The way to one external peer: a socket, whose end is the news of the peer's death, and for a
// peer on this host memory that the two share.
class Connection : public Link, public net::Watcher {
 public:
  struct Ending {
    bool orderly;
    std::string what;  // goes on from the peer's name: "has died"
  };

  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  virtual ~Connection() { std::erase(gateway_.polled, this); }

  virtual std::string_view kind() const = 0;
  virtual RingReceiver* ring_receiver() { return nullptr; }
  // Delivers what has come by a way that the reactor does not announce.
  virtual bool poll(PollDepth depth) = 0;
  // Says that this process has been introduced to the peer once more.
  virtual void greet() = 0;
  // Says that this process is leaving in good order. Null if nothing needs to stay open.
  virtual std::unique_ptr<GracefulClose> part() = 0;
  virtual bool holds_packets() const { return false; }
  virtual void set_asleep(bool /*asleep*/) {}
  // Called about once a second.
  virtual void check_health();

  bool is_polled() const { return polled_; }
  int greetings_heard() const { return greetings_heard_; }
  // Set once everything that arrived has been delivered.
  const std::optional<Ending>& ending() const { return ending_; }

 protected:
  Connection(GatewayContext& gateway, PeerId peer, net::WatchedSocket socket);

  void join_polled();
  void end(bool orderly, std::string what);
  // Ends with the cause that a read has left in errno.
  void end_by_errno();
  // A process that only sends never polls, and would not hear of a death. So a send looks, if the
  // last one to do so is some time ago.
  bool seems_alive() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    const std::int64_t period = now.tv_sec << 3 | now.tv_nsec >> 27;
    return period == alive_in_ || look_for_hangup(period);
  }

  GatewayContext& gateway_;
  PeerId peer_;
  net::FramedStream stream_;  // only a stream connection puts frames on it
  int greetings_heard_ = 0;

 private:
  bool look_for_hangup(std::int64_t period);

  std::int64_t alive_in_ = 0;
  bool polled_ = false;
  std::optional<Ending> ending_;
};

Descriptor make_pair_memory();
// The two ends of a pair pass different values of `accepted`.
std::unique_ptr<Connection> make_ring_connection(GatewayContext& gateway, PeerId peer,
                                                 net::WatchedSocket socket, Descriptor memory,
                                                 bool accepted);
std::unique_ptr<Connection> make_stream_connection(GatewayContext& gateway, PeerId peer,
                                                   net::WatchedSocket socket);
std::unique_ptr<Connection> make_xmpi_connection(GatewayContext& gateway, PeerId peer,
                                                 net::WatchedSocket socket, std::uint32_t context);

}  // namespace weft::gateway
