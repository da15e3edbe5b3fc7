#pragma once

#include <string>
#include <vector>

#include "transports/net/reactor.hpp"

namespace weft::net {

// Connects to one of a peer's endpoints. They are tried in order, and one that does not answer at
// once races with the next.
class Connector {
 public:
  // The route at `first`, if there is one, goes before the others.
  // The watcher is served when an attempt has an answer.
  Connector(Reactor& reactor, Watcher& watcher, std::vector<SocketAddress> routes,
            std::size_t first, std::chrono::seconds timeout);

  // Returns the connection, or an empty socket if there is none yet. It never waits, and must also
  // be called now and then for its timers.
  WatchedSocket advance();
  // The last connection ended without a welcome: another process has that endpoint, or the peer
  // dropped it before it was proved. Goes on with the other endpoints, and then tries that one
  // again.
  void retry();

  // The place in `routes` of the last connection.
  std::size_t winner() const { return winner_; }
  bool has_failed() const { return attempts_.empty() && untried_.empty(); }
  // Each endpoint tried, and what came of it.
  const std::string& failures() const { return failures_; }

 private:
  struct Attempt {
    std::size_t route;
    WatchedSocket socket;
    Clock::time_point start;
  };

  void start_attempts();
  WatchedSocket check_attempts();
  void note_failure(std::size_t route, std::string_view cause);

  Reactor* reactor_;
  Watcher* watcher_;
  std::vector<SocketAddress> routes_;
  std::chrono::seconds timeout_;
  std::vector<std::size_t> untried_;  // in order
  std::vector<Attempt> attempts_;     // oldest first
  std::size_t winner_ = 0;
  int retries_left_ = 8;
  std::string failures_;
};

}  // namespace weft::net
