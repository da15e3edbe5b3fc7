#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/runtime/peer.hpp"
#include "datatypes/counted.hpp"

// The way to processes of other jobs. Unlike a transport's, these functions may wait, as any
// blocking call does.
namespace weft {

using Deadline = std::chrono::steady_clock::time_point;
inline constexpr Deadline no_deadline = Deadline::max();

enum class PortProtocol : bool { weft, xmpi };

// A connection between the roots of two groups that are about to meet.
class Line {
 public:
  virtual ~Line() = default;

  // Gives the other end one message and returns its own. Throws ErrorClass::port if it cannot.
  virtual std::vector<std::byte> trade(std::span<const std::byte> mine, Deadline deadline) = 0;
  // Makes an external peer of the XMPI program at the other end. Its frames become messages for
  // `context`.
  virtual PeerId become_xmpi_peer(std::uint32_t context) = 0;
};

struct PortOptions {
  PortProtocol protocol = PortProtocol::weft;
  std::string address;       // empty for the default
  std::uint16_t number = 0;  // 0 for a free one
  bool beyond_host = true;
};

class Port : public Counted {
 public:
  virtual const std::string& name() const = 0;
  virtual PortProtocol protocol() const = 0;
  // The client that has waited longest, or null at the deadline. Throws once the port is closed.
  virtual std::unique_ptr<Line> accept(Deadline deadline) = 0;
  virtual void close() = 0;
};

class Gateway {
 public:
  struct Acquaintance {
    PeerId external_peer;
    std::vector<std::byte> card;
  };

  virtual Ref<Port> open_port(const PortOptions& options) = 0;
  // Throws ErrorClass::port.
  virtual std::unique_ptr<Line> connect(std::string_view name, PortProtocol protocol,
                                        Deadline deadline) = 0;
  // A line over a socket that stays the program's.
  virtual std::unique_ptr<Line> borrow(int socket) = 0;

  // What an external peer needs to reach this process. Whoever gives it out must already hold those
  // external peers.
  virtual std::vector<std::byte> card(bool beyond_host) = 0;
  // Waits until each external peer, which does the same, is connected to this process or is lost.
  virtual void meet(std::span<const Acquaintance> acquaintances) = 0;
  // Delivers what external peers are owed, and parts with them all.
  virtual void leave() = 0;

 protected:
  ~Gateway() = default;
};

}  // namespace weft
