#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/runtime/local_socket.hpp"
#include "core/transport/transport.hpp"
#include "transports/tcp/socket.hpp"

namespace weft::gateway {

using tcp::Clock;

class Watcher {
 public:
  // Does what one of its descriptors allows, and returns whether anything moved. It may be called
  // needlessly, and may destroy any watcher, itself included.
  virtual bool serve(int descriptor) = 0;

 protected:
  ~Watcher() = default;
};

// An epoll set. Events name descriptors, so that none can reach a watcher that has gone.
class WatchSet {
 public:
  WatchSet();

  int descriptor() const { return set_.get(); }
  // No events take the descriptor out.
  void watch(int descriptor, std::uint32_t events, Watcher* watcher);
  bool serve(PollDepth depth);

 private:
  struct Entry {
    Watcher* watcher = nullptr;
    std::uint32_t events = 0;
  };

  Descriptor set_;
  std::vector<Entry> by_descriptor_;
};

// A stream socket, TCP or local, that leaves its watch set before it is closed.
class Wire {
 public:
  Wire() = default;
  Wire(WatchSet& set, tcp::Socket socket, bool local)
      : set_(&set), socket_(std::move(socket)), local_(local) {}
  Wire(Wire&& other) noexcept { *this = std::move(other); }
  Wire& operator=(Wire&& other) noexcept;
  ~Wire() { watch(0, nullptr); }

  // Both give an empty wire, with errno set, if they cannot. Only one user's processes are joined.
  static Wire listen_locally(WatchSet& set, LocalAddress address);
  static Wire connect_locally(WatchSet& set, LocalAddress address);
  Wire accept() const;

  explicit operator bool() const { return static_cast<bool>(socket_); }
  const tcp::Socket& socket() const { return socket_; }
  int descriptor() const { return socket_.descriptor(); }
  bool local() const { return local_; }

  void watch(std::uint32_t events, Watcher* watcher) const {
    if (socket_) set_->watch(descriptor(), events, watcher);
  }
  bool is_ready(short events) const;

  // For the few bytes that a quiet socket always has room for. If it has ended, a read finds out.
  template <class Message>
  void say(const Message& message, int attached = -1) const {
    say_bytes(std::as_bytes(std::span(&message, 1)), attached);
  }
  // Waits for nothing and reads nothing. The descriptor that comes with the next bytes, if any.
  Descriptor peek_attached() const;

 private:
  void say_bytes(std::span<const std::byte> bytes, int attached) const;
  bool peer_is_this_user() const;

  WatchSet* set_ = nullptr;
  tcp::Socket socket_;
  bool local_ = false;
};

}  // namespace weft::gateway
