#include "transports/tcp/tcp.hpp"

#include <poll.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "core/base/error.hpp"
#include "core/base/machine.hpp"
#include "core/base/settings.hpp"
#include "transports/net/acceptor.hpp"
#include "transports/tcp/link.hpp"

namespace weft {
namespace tcp {
namespace {

// While links are read directly, the listeners are looked at once in this many quick polls.
constexpr unsigned polls_per_epoll = 32;

std::vector<net::Address> addresses_to_listen_on(const TcpContext& tcp, std::string_view wanted) {
  std::vector<net::Address> addresses = net::select_addresses(tcp.interfaces, wanted);
  std::erase_if(addresses, [&](const net::Address& address) {
    return tcp.job.on_one_host() || address.is_loopback();
  });
  addresses.insert(addresses.begin(), net::loopback);
  return addresses;
}

class TcpTransport final : public Transport, net::Service {
 public:
  TcpTransport(Job& job, const TcpOptions& options)
      : tcp_{job, options.timeout,
             job.on_one_host() && options.interfaces.empty() ? std::vector<net::Interface>()
                                                             : net::host_interfaces()},
        key_(options.key) {
    TcpContact own{wire_version, this_machine().nodename, {}};
    for (net::Socket& listener : listen_on(addresses_to_listen_on(tcp_, options.interfaces))) {
      own.endpoints.push_back(listener.local());
      acceptor_.add({tcp_.reactor, std::move(listener)}, *this);
    }
    own.publish(job.modex(), key_);
  }

  std::string_view name() const override { return "tcp"; }
  void forget_after_fork() override { tcp_.reactor.forget_after_fork(); }
  PathInfo path_to(PeerId peer) const override { return {"tcp", links_.at(peer).interface()}; }
  void start(Sink& sink) override { tcp_.sink = &sink; }
  Link* connect(PeerId peer) override { return link_to(peer); }

  bool poll(PollDepth depth) override {
    ++tcp_.polls;
    tcp_.satisfied = false;
    tcp_.depth = depth;
    if (depth == PollDepth::thorough && is_still()) {
      check_health();
      return false;
    }
    bool moved = false;
    if (tcp_.reads_directly) {
      // By index, because the sink may make links.
      for (std::size_t i = 0; i < tcp_.active.size(); ++i) moved |= tcp_.active[i]->poll(depth);
    }
    if (!tcp_.reads_directly || depth == PollDepth::thorough || tcp_.polls % polls_per_epoll == 0) {
      moved |= tcp_.reactor.serve(depth);
      check_health();
    }
    if (!tcp_.due.empty()) moved |= serve_due(depth);
    return moved;
  }

  bool holds_packets() override {
    auto& links = tcp_.holding;
    while (!links.empty() && !(*links.begin())->holds_packets()) links.erase(links.begin());
    return !links.empty();
  }

  bool drained() override {
    bool all = true;
    for (PeerLink* link : tcp_.active) all &= link->drained();
    return all;
  }

  int begin_sleep() override {
    tcp_.read_directly(false);
    return tcp_.reactor.descriptor();
  }

  void end_sleep() override { tcp_.read_directly(true); }

 private:
  // Whether a thorough poll would find nothing, told by one system call where that takes several.
  bool is_still() const {
    if (!tcp_.reads_directly || !tcp_.due.empty()) return false;
    std::array<pollfd, 1 + TcpContext::max_direct_links> watched{};
    watched[0] = {tcp_.reactor.descriptor(), POLLIN, 0};
    nfds_t count = 1;
    for (const PeerLink* link : tcp_.active) {
      const int socket = link->idle_socket();
      if (socket < 0) return false;
      watched.at(count++) = {socket, POLLIN, 0};
    }
    return ::poll(watched.data(), count, 0) == 0;
  }

  PeerLink* link_to(PeerId peer) {
    if (const auto known = links_.find(peer); known != links_.end()) return &known->second;
    auto contact =
        peer == tcp_.job.self() ? std::nullopt : TcpContact::of(peer, tcp_.job.modex(), key_);
    if (!contact) return nullptr;
    return &links_.try_emplace(peer, tcp_, peer, std::move(*contact)).first->second;
  }

  net::Handshake begin_handshake(const net::WatchedSocket& /*socket*/) override {
    return [this, hello = net::Partial<Hello>()](net::WatchedSocket& socket) mutable {
      if (!hello.read(socket)) return true;
      if (!hello.is_complete()) return false;
      const Job& job = tcp_.job;
      if (hello.message.is_proved(job.name_of(job.self()), job.secret(), socket))
        admit(std::move(socket), hello.message);
      return true;
    };
  }

  void admit(net::WatchedSocket socket, const Hello& hello) {
    const PeerId peer = tcp_.job.peer_named(hello.caller());
    PeerLink* link = link_to(peer);
    if (link == nullptr) return;
    tcp_.sink->attach(peer, *this, nullptr);
    link->adopt(std::move(socket), hello);
  }

  bool serve_due(PollDepth depth) {
    bool moved = false;
    // A peer that has gone may have left packets on a connection that is still to be accepted.
    if (std::any_of(tcp_.due.begin(), tcp_.due.end(), std::mem_fn(&PeerLink::is_broken)))
      moved = acceptor_.serve_all();
    serving_.clear();
    serving_.swap(tcp_.due);
    for (PeerLink* link : serving_) moved |= link->serve_due(depth);
    return moved;
  }

  void check_health() {
    if (!acceptor_.sweep(tcp_.timeout)) return;
    for (PeerLink* link : tcp_.active) link->check_health();
  }

  TcpContext tcp_;
  std::string_view key_;
  net::Acceptor acceptor_{net::Acceptor::max_pending, net::Acceptor::OutOfDescriptors::fail};
  std::unordered_map<PeerId, PeerLink> links_;
  std::vector<PeerLink*> serving_;
};

}  // namespace
}  // namespace tcp

std::unique_ptr<Transport> make_tcp_transport(Job& job, const TcpOptions& options) {
  return std::make_unique<tcp::TcpTransport>(job, options);
}

std::unique_ptr<Transport> make_tcp_transport(Job& job) {
  return make_tcp_transport(job, TcpOptions::from_settings());
}

TcpOptions TcpOptions::from_settings() {
  return {settings().interface, std::chrono::seconds(settings().tcp_timeout)};
}

}  // namespace weft
