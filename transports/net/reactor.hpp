#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/runtime/local_socket.hpp"
#include "core/transport/pollable.hpp"
#include "transports/net/poller.hpp"
#include "transports/net/socket.hpp"

namespace weft::net {

class Watcher {
 public:
  // Does what one of its descriptors allows, and returns whether anything moved. It may be called
  // needlessly, and may destroy any watcher, itself included.
  virtual bool serve(int descriptor) = 0;

 protected:
  ~Watcher() = default;
};

// Hands ready descriptors to their watchers. Events name descriptors, so that none can reach a
// watcher that has gone.
class Reactor {
 public:
  int descriptor() const { return poller_.descriptor(); }
  // No events take the descriptor out.
  void watch(int descriptor, std::uint32_t events, Watcher* watcher);
  bool serve(PollDepth depth);
  // Closes a forked child's copies of the sockets. Their numbers stay taken, for their owners.
  void forget_after_fork() const;

 private:
  struct Entry {
    Watcher* watcher = nullptr;
    std::uint32_t events = 0;
  };

  Poller poller_;
  std::vector<Entry> by_descriptor_;
};

// A socket, TCP or local, that leaves its reactor before it is closed, since a forked child may
// keep it open.
class WatchedSocket : public Socket {
 public:
  WatchedSocket() = default;
  WatchedSocket(Reactor& reactor, Socket socket, bool local = false)
      : Socket(std::move(socket)), reactor_(&reactor), local_(local) {}
  WatchedSocket(WatchedSocket&& other) noexcept { *this = std::move(other); }
  WatchedSocket& operator=(WatchedSocket&& other) noexcept;
  ~WatchedSocket() { watch(0, nullptr); }

  // These give an empty socket, with errno set, if they cannot. A local socket joins only one
  // user's processes.
  static WatchedSocket listen_locally(Reactor& reactor, LocalAddress address);
  static WatchedSocket connect_locally(Reactor& reactor, LocalAddress address);
  WatchedSocket accept() const;

  bool is_local() const { return local_; }
  void watch(std::uint32_t events, Watcher* watcher) const {
    if (*this) reactor_->watch(descriptor(), events, watcher);
  }
  bool is_ready(short events) const;

  // For the few bytes that a quiet socket always has room for. If it has ended, a read finds out.
  template <class Message>
  void send(const Message& message, int attached = -1) const {
    send_bytes(std::as_bytes(std::span(&message, 1)), attached);
  }
  // Waits for nothing and reads nothing. The descriptor that comes with the next bytes, if any.
  Descriptor peek_attached() const;

 private:
  void send_bytes(std::span<const std::byte> bytes, int attached) const;
  bool peer_is_this_user() const;

  Reactor* reactor_ = nullptr;
  bool local_ = false;
};

}  // namespace weft::net
