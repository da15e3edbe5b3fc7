#pragma once

#include <sys/uio.h>

#include <chrono>
#include <span>

#include "core/base/descriptor.hpp"
#include "transports/net/address.hpp"

namespace weft::net {

// A TCP socket that never blocks. A function that makes one returns an empty one, with errno set,
// if it cannot.
class Socket {
 public:
  Socket() = default;
  // Takes over any stream socket.
  explicit Socket(int descriptor) : descriptor_(descriptor) {}
  static Socket open(int family);
  // Port 0 stands for a free one.
  static Socket listen(const Address& address, std::uint16_t port = 0);
  // Holds a free port, at which connections are refused.
  static Socket bind(const Address& address);
  // The connection is made once the socket is writable and `take_error` gives 0.
  static Socket start_connecting(const SocketAddress& endpoint);
  Socket accept() const;

  explicit operator bool() const { return static_cast<bool>(descriptor_); }
  int descriptor() const { return descriptor_.get(); }
  SocketAddress local() const;
  SocketAddress remote() const;
  int take_error() const;

  // Both return the number of bytes moved, 0 if none can move now, or `ended`. After `ended`, errno
  // has the cause, or 0 if the peer closed. What had arrived can be read even after a reset.
  static constexpr ssize_t ended = -1;
  ssize_t write(std::span<const iovec> pieces) const;
  ssize_t read(std::span<const iovec> pieces) const;

  // Whether the peer's kernel has everything that was written. Until then an exit may lose data:
  // closing a socket that has unread input discards its output.
  bool all_acknowledged() const;
  // Spares a peer that waits for the above the delay of 40 ms.
  void acknowledge_now() const;
  bool is_established() const;

  // Has the kernel probe an idle peer, and end the connection after `timeout` with no answer.
  void probe_when_idle(std::chrono::seconds timeout) const;
  // Whether the peer's host has left data or probes unanswered for `timeout`. TCP_USER_TIMEOUT
  // would also count a peer that computes while its socket is full.
  bool is_silent(std::chrono::seconds timeout) const;

 private:
  void set(int level, int option, int value) const;

  Descriptor descriptor_;
};

inline iovec piece(const void* start, std::size_t size) { return {const_cast<void*>(start), size}; }

// A message of fixed size, as far as it has arrived.
template <class Message>
struct Partial {
  Message message;
  std::size_t filled = 0;

  bool is_complete() const { return filled == sizeof message; }
  // Reads no byte past the message. False if the connection has ended.
  bool read(const Socket& socket) {
    const iovec rest[] = {
        piece(reinterpret_cast<std::byte*>(&message) + filled, sizeof message - filled)};
    const ssize_t count = socket.read(rest);
    if (count > 0) filled += static_cast<std::size_t>(count);
    return count != Socket::ended;
  }
};

}  // namespace weft::net
