#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "core/base/descriptor.hpp"

namespace weft {

// Names an abstract Unix socket, which leaves no file. Every user of the host can see the name.
using LocalAddress = std::uint64_t;

// A connection between two processes of one user on one host. It keeps message boundaries; a
// message has 1 to `max_message` bytes and may carry a descriptor. Nothing survives an exec.
class LocalSocket {
 public:
  static constexpr std::size_t max_message = 32768;
  enum class Wait : bool { no, yes };

  struct Received {
    std::size_t size = 0;  // 0 once the peer has closed; a longer message is cut to the buffer
    Descriptor attached;
  };

  LocalSocket() = default;
  // Does not wait for the listener to accept, unless its backlog is full. Returns an empty socket
  // if no process of this user listens there.
  static LocalSocket connect(LocalAddress address);

  explicit operator bool() const { return static_cast<bool>(socket_); }
  int descriptor() const { return socket_.get(); }
  // The process that connected or listened; 0 if it is outside this process's PID namespace.
  pid_t peer_process() const;

  // Waits for room if need be. False if the peer has closed.
  bool send(std::span<const std::byte> message, int attached = -1) const;
  // Empty if no message has come and `wait` is no.
  std::optional<Received> receive(std::span<std::byte> buffer, Wait wait = Wait::yes) const;

 private:
  friend class LocalListener;
  explicit LocalSocket(Descriptor socket) : socket_(std::move(socket)) {}
  bool peer_is_this_user() const;

  Descriptor socket_;
};

class LocalListener {
 public:
  // At a new random address.
  LocalListener();
  // Empty if the address is taken.
  static std::optional<LocalListener> at(LocalAddress address);

  LocalAddress address() const { return address_; }
  int descriptor() const { return socket_.get(); }
  // Never waits: returns an empty socket if nobody is there. Drops other users' connections.
  LocalSocket accept() const;

 private:
  explicit LocalListener(LocalAddress address);
  // False if the address is taken.
  bool listen() const;

  LocalAddress address_;
  Descriptor socket_;
};

// Lets processes of one host wake each other. A ring carries nothing, so anyone may send one.
class Doorbell {
 public:
  Doorbell();

  LocalAddress address() const { return address_; }
  // Readable from a ring until `silence` has been called for each.
  int descriptor() const { return socket_.get(); }
  void silence() const;
  // Never waits; a ring for which the kernel has no room is lost.
  void ring(LocalAddress other) const;

 private:
  LocalAddress address_;
  Descriptor socket_;
};

}  // namespace weft
