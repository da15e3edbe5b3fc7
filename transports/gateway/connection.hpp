#pragma once

#include <memory>
#include <optional>
#include <string>

#include "transports/gateway/graceful_close.hpp"
#include "transports/gateway/hub.hpp"

namespace weft::gateway {

// The way to one external peer: a socket, whose end is the news of the external peer's death, and
// for an external peer on this host memory that the two share.
class Connection : public Link, public Watcher {
 public:
  struct Ending {
    bool orderly;
    std::string what;  // goes on from the external peer's name: "has died"
  };

  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  virtual ~Connection() { std::erase(hub_.polled, this); }

  virtual std::string_view kind() const = 0;
  virtual RingReceiver* ring_receiver() { return nullptr; }
  // Delivers what has come by a way that the watch set does not announce.
  virtual bool poll(PollDepth depth) = 0;
  // Says that this process has been introduced to the external peer once more.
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
  Connection(Hub& hub, PeerId peer, Wire wire);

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

  Hub& hub_;
  PeerId peer_;
  Wire wire_;
  int greetings_heard_ = 0;

 private:
  bool look_for_hangup(std::int64_t period);

  std::int64_t alive_in_ = 0;
  bool polled_ = false;
  std::optional<Ending> ending_;
};

Descriptor make_pair_memory();
// The two ends of a pair pass different values of `called`.
std::unique_ptr<Connection> make_ring_connection(Hub& hub, PeerId peer, Wire wire,
                                                 Descriptor memory, bool called);
std::unique_ptr<Connection> make_stream_connection(Hub& hub, PeerId peer, Wire wire);
std::unique_ptr<Connection> make_xmpi_connection(Hub& hub, PeerId peer, Wire wire,
                                                 std::uint32_t context);

}  // namespace weft::gateway
