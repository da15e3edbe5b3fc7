// Each leader calls the root once, to say where it listens. When all ranks are accounted for, the
// root calls two leaders and gives each half of the rest, and so on down.

#include "transports/tcp/leader_tree.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <map>

#include "core/base/error.hpp"
#include "core/base/settings.hpp"
#include "transports/net/acceptor.hpp"
#include "transports/net/connector.hpp"
#include "transports/tcp/contact.hpp"
#include "transports/tcp/handshake.hpp"

namespace weft {
namespace tcp {
namespace {

using namespace std::chrono_literals;

// A broadcast is passed on in such pieces, so that all levels of the tree work at once.
constexpr std::size_t relayed_piece = 256 << 10;
// The timers of connectors and acceptors are looked at this often.
constexpr auto timer_tick = 50ms;

struct LeaderCard {
  std::int32_t rank = 0;
  std::int32_t ranks_here = 0;
  std::uint32_t endpoint_count = 0;
  std::array<net::SocketAddress, max_listeners> endpoints{};

  std::span<const net::SocketAddress> listeners() const {
    return std::span(endpoints).first(std::min<std::size_t>(endpoint_count, endpoints.size()));
  }
};

struct Introduction {
  Hello hello;
  LeaderCard card;
};

// The connection to a parent or a child.
class Branch {
 public:
  Branch(net::WatchedSocket socket, int rank, std::chrono::seconds timeout)
      : socket_(std::move(socket)), rank_(rank), timeout_(timeout) {
    socket_.watch(0, nullptr);
    socket_.probe_when_idle(timeout);
  }

  void write(std::span<const std::byte> bytes, const StartupWait& wait) const {
    transfer(&net::Socket::write, POLLOUT, bytes, wait);
  }
  void read(std::span<std::byte> room, const StartupWait& wait) const {
    transfer(&net::Socket::read, POLLIN, room, wait);
  }
  void write_size(std::uint64_t size, const StartupWait& wait) const {
    write(std::as_bytes(std::span(&size, 1)), wait);
  }
  std::size_t read_size(const StartupWait& wait) const {
    std::uint64_t size = 0;
    read(std::as_writable_bytes(std::span(&size, 1)), wait);
    return size;
  }

  template <class T>
  void send(std::span<const T> values, const StartupWait& wait) const {
    write_size(values.size(), wait);
    write(std::as_bytes(values), wait);
  }
  template <class T>
  void append_to(std::vector<T>& values, const StartupWait& wait) const {
    const std::size_t count = read_size(wait);
    values.resize(values.size() + count);
    read(std::as_writable_bytes(std::span(values).last(count)), wait);
  }

 private:
  void transfer(ssize_t (net::Socket::*move)(std::span<const iovec>) const, short event,
                std::span<const std::byte> bytes, const StartupWait& wait) const {
    while (!bytes.empty()) {
      const iovec rest = net::piece(bytes.data(), bytes.size());
      const ssize_t moved = (socket_.*move)(std::span(&rest, 1));
      if (moved == net::Socket::ended) lose(errno == 0 ? "it has hung up" : std::strerror(errno));
      bytes = bytes.subspan(moved);
      if (moved > 0) continue;
      const StartupWait slice = wait.for_at_most(1s);
      if (slice.first_ready({{socket_.descriptor(), event, 0}}) >= 0) continue;
      if (wait.is_over() || socket_.is_silent(timeout_)) lose("it does not answer");
    }
  }

  [[noreturn]] void lose(const char* cause) const {
    fail(ErrorClass::proc_aborted, "TCP to rank {}, while the job starts: {}", rank_, cause);
  }

  net::WatchedSocket socket_;
  int rank_;
  std::chrono::seconds timeout_;
};

class TcpLeaderTree final : public LeaderTree, net::Service, net::Watcher {
 public:
  TcpLeaderTree(const HostLeader& self, const TcpOptions& options,
                std::chrono::milliseconds patience)
      : self_(self),
        timeout_(options.timeout),
        patience_(patience),
        card_{self.name.rank, self.ranks_here} {
    const auto addresses = net::select_addresses(interfaces_, options.interfaces);
    for (net::Socket& listener : listen_on(addresses)) {
      card_.endpoints.at(card_.endpoint_count++) = listener.local();
      acceptor_.add({reactor_, std::move(listener)}, *this);
    }
  }

  std::string address() const override {
    dss::Buffer buffer;
    net::pack_endpoints(buffer, card_.listeners());
    return {reinterpret_cast<const char*>(buffer.bytes().data()), buffer.bytes().size()};
  }

  void connect(std::string_view root_address, int lifeline) override {
    const StartupWait wait = StartupWait{lifeline}.for_at_most(patience_);
    const std::vector<LeaderCard> below =
        is_root() ? hear_introductions(wait) : await_parent(root_address, wait);
    acceptor_.close(*this);
    const std::span all(below);
    for (const auto half : {all.first(all.size() / 2), all.subspan(all.size() / 2)}) {
      if (half.empty()) continue;
      children_.push_back(call(half.front().rank, half.front().listeners(), wait));
      children_.back().send(half.subspan(1), wait);
    }
    // A commit in two phases. A leader gives up only until it has reported its part of the tree
    // whole, and then hangs up. After that it waits for the root's word, or for its parent to do
    // so.
    std::vector<std::byte> nothing;
    gather(nothing, wait);
    broadcast(nothing, StartupWait{lifeline});
  }

  void gather(std::vector<std::byte>& bytes, const StartupWait& wait) override {
    for (const Branch& child : children_) child.append_to(bytes, wait);
    if (parent_) parent_->send<std::byte>(bytes, wait);
  }

  void broadcast(std::vector<std::byte>& bytes, const StartupWait& wait) override {
    if (parent_) bytes = std::vector<std::byte>(parent_->read_size(wait));
    for (const Branch& child : children_) child.write_size(bytes.size(), wait);
    for (std::span rest(bytes); !rest.empty();) {
      const std::span piece = rest.first(std::min(rest.size(), relayed_piece));
      if (parent_) parent_->read(piece, wait);
      for (const Branch& child : children_) child.write(piece, wait);
      rest = rest.subspan(piece.size());
    }
  }

 private:
  bool is_root() const { return self_.name.rank == 0; }

  std::vector<LeaderCard> hear_introductions(const StartupWait& wait) {
    if (!accept_until([this] { return ranks_heard_ == self_.job_size; }, wait)) {
      fail(ErrorClass::other, "the hosts of {} ranks have not reached rank 0 over TCP in {} s",
           self_.job_size - ranks_heard_,
           std::chrono::duration_cast<std::chrono::seconds>(patience_).count());
    }
    std::vector<LeaderCard> cards;
    for (const auto& [rank, card] : introduced_) cards.push_back(card);
    return cards;
  }

  std::vector<LeaderCard> await_parent(std::string_view root_address, const StartupWait& wait) {
    dss::Buffer buffer(std::as_bytes(std::span(root_address)));
    call(0, net::unpack_endpoints(buffer), wait);
    if (!accept_until([this] { return parent_.has_value(); }, wait))
      fail(ErrorClass::other, "no other host has reached this one over TCP");
    std::vector<LeaderCard> below;
    parent_->append_to(below, wait);
    return below;
  }

  bool accept_until(const std::function<bool()>& done, const StartupWait& wait) {
    while (!done()) {
      if (wait.is_over()) return false;
      await_reactor(wait);
      reactor_.serve(PollDepth::thorough);
      acceptor_.sweep(timeout_);
    }
    return true;
  }

  void await_reactor(const StartupWait& wait) const {
    wait.for_at_most(timer_tick).first_ready({{reactor_.descriptor(), POLLIN, 0}});
  }

  Branch call(int rank, std::span<const net::SocketAddress> endpoints, const StartupWait& wait) {
    net::Connector connector(reactor_, *this,
                             net::order_routes({endpoints.begin(), endpoints.end()}, interfaces_),
                             last_route_, timeout_);
    while (!connector.has_failed() && !wait.is_over()) {
      net::WatchedSocket socket = connector.advance();
      if (socket && is_welcomed(socket, rank, wait)) {
        last_route_ = connector.winner();
        return {std::move(socket), rank, timeout_};
      }
      socket ? connector.retry() : await_reactor(wait);
    }
    fail(ErrorClass::other, "cannot connect to rank {} over TCP ({})", rank,
         connector.has_failed() ? connector.failures() : "no answer");
  }

  bool is_welcomed(const net::WatchedSocket& socket, int rank, const StartupWait& wait) const {
    const Hello hello = Hello::make(self_.name, {self_.name.job, rank}, self_.key, socket);
    socket.send(Introduction{hello, card_});
    net::Partial<Welcome> welcome;
    while (!welcome.is_complete()) {
      if (wait.first_ready({{socket.descriptor(), POLLIN, 0}}) < 0 || !welcome.read(socket))
        return false;
    }
    return welcome.message.answers(hello, self_.key);
  }

  net::Handshake begin_handshake(const net::WatchedSocket& /*socket*/) override {
    return [this, caller = net::Partial<Introduction>()](net::WatchedSocket& socket) mutable {
      if (!caller.read(socket)) return true;
      if (!caller.is_complete()) return false;
      const auto& [hello, card] = caller.message;
      if (!hello.is_proved(self_.name, self_.key, socket)) return true;
      socket.send(Welcome::make(hello, false, self_.key));
      if (!is_root()) {
        parent_.emplace(std::move(socket), card.rank, timeout_);
      } else if (introduced_.emplace(card.rank, card).second) {
        ranks_heard_ += card.ranks_here;
      }
      return true;
    };
  }

  // `call` advances its connector itself.
  bool serve(int /*descriptor*/) override { return false; }

  HostLeader self_;
  std::chrono::seconds timeout_;
  std::chrono::milliseconds patience_;
  std::vector<net::Interface> interfaces_ = net::host_interfaces();
  LeaderCard card_;
  net::Reactor reactor_;
  net::Acceptor acceptor_{net::Acceptor::max_pending, net::Acceptor::OutOfDescriptors::fail};
  std::size_t last_route_ = 0;
  std::map<int, LeaderCard> introduced_;  // at the root, by rank
  int ranks_heard_ = self_.ranks_here;
  std::optional<Branch> parent_;
  std::vector<Branch> children_;
};

}  // namespace
}  // namespace tcp

std::unique_ptr<LeaderTree> make_tcp_leader_tree_with(const HostLeader& self,
                                                      const TcpOptions& options,
                                                      std::chrono::milliseconds patience) {
  return std::make_unique<tcp::TcpLeaderTree>(self, options, patience);
}

std::unique_ptr<LeaderTree> make_tcp_leader_tree(const HostLeader& self) {
  if (settings().exchange != "tcp") return nullptr;
  // The leaders have just left a fence, so none is busy with anything else.
  const std::chrono::milliseconds patience(5000 + (self.job_size / 5));
  return make_tcp_leader_tree_with(self, TcpOptions::from_settings(), patience);
}

}  // namespace weft
