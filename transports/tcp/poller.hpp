#pragma once

#include <cstdint>

#include "core/base/descriptor.hpp"
#include "core/transport/transport.hpp"

namespace weft::tcp {

// The owner of sockets that a Poller watches.
class Watcher {
 public:
  // Does what its sockets allow, and returns whether anything moved.
  virtual bool serve(PollDepth depth) = 0;

 protected:
  ~Watcher() = default;
};

// An epoll set. A socket is taken out before it is closed, since a forked child may keep it open.
class Poller {
 public:
  Poller();

  int descriptor() const { return set_.get(); }
  // Changes the events watched for from `before` to `after`; none is 0.
  void change(int socket, std::uint32_t before, std::uint32_t after, Watcher* watcher) const;
  // Serves the watchers of the sockets that are ready, of which there are at most `watched`.
  bool serve(PollDepth depth, std::size_t watched) const;

 private:
  Descriptor set_;
};

}  // namespace weft::tcp
