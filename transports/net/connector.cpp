#include "transports/net/connector.hpp"

#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <numeric>

#include "datatypes/text.hpp"

namespace weft::net {
namespace {

// Long enough that a better route which is only slow to answer still wins.
constexpr std::chrono::milliseconds head_start(250);

}  // namespace

Connector::Connector(Reactor& reactor, Watcher& watcher, std::vector<SocketAddress> routes,
                     std::size_t first, std::chrono::seconds timeout)
    : reactor_(&reactor),
      watcher_(&watcher),
      routes_(std::move(routes)),
      timeout_(timeout),
      untried_(routes_.size()) {
  std::iota(untried_.begin(), untried_.end(), 0);
  std::stable_partition(untried_.begin(), untried_.end(),
                        [&](auto route) { return route == first; });
}

WatchedSocket Connector::advance() {
  for (;;) {
    start_attempts();
    WatchedSocket made = check_attempts();
    if (made || !attempts_.empty() || untried_.empty()) return made;
  }
}

void Connector::start_attempts() {
  const auto now = Clock::now();
  while (!untried_.empty() && (attempts_.empty() || now >= attempts_.back().start + head_start)) {
    const std::size_t route = untried_.front();
    untried_.erase(untried_.begin());
    if (Socket socket = Socket::start_connecting(routes_[route])) {
      attempts_.push_back({route, {*reactor_, std::move(socket)}, now});
      attempts_.back().socket.watch(EPOLLOUT, watcher_);
    } else {
      note_failure(route, std::strerror(errno));
    }
  }
}

WatchedSocket Connector::check_attempts() {
  WatchedSocket made;
  std::vector<Attempt> pending;
  for (Attempt& attempt : attempts_) {
    const bool answered = attempt.socket.is_ready(POLLOUT);
    if (const int error = answered ? attempt.socket.take_error() : 0) {
      note_failure(attempt.route, std::strerror(error));
    } else if (answered && !made) {
      made = std::move(attempt.socket);
      winner_ = attempt.route;
    } else if (!answered && Clock::now() >= attempt.start + timeout_) {
      note_failure(attempt.route, text("no answer in {} s", timeout_.count()));
    } else {
      pending.push_back(std::move(attempt));
    }
  }
  attempts_ = std::move(pending);
  // The losers are closed, and get another turn if the winner leads to another process.
  for (; made && !attempts_.empty(); attempts_.pop_back())
    untried_.insert(untried_.begin(), attempts_.back().route);
  return made;
}

void Connector::retry() {
  if (retries_left_-- > 0) {
    untried_.push_back(winner_);
  } else {
    note_failure(winner_, "the connection was turned away");
  }
}

void Connector::note_failure(std::size_t route, std::string_view cause) {
  failures_ += text("{}{}: {}", failures_.empty() ? "" : "; ", routes_[route].text(), cause);
}

}  // namespace weft::net
