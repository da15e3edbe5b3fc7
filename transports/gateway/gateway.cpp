#include "transports/gateway/gateway.hpp"

#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "core/base/machine.hpp"
#include "core/base/settings.hpp"
#include "core/runtime/external_peers.hpp"
#include "core/runtime/modex.hpp"
#include "transports/gateway/external_peer.hpp"
#include "transports/gateway/port.hpp"
#include "transports/tcp/patrol.hpp"

namespace weft {
namespace gateway {
namespace {

// A look at the sockets is a system call, which a spin on shared memory can seldom afford.
constexpr int turns_per_look = 2048;
constexpr int turns_per_look_while_awaiting = 4;

bool prefers_shared_memory() {
  const auto& names = settings().transports;
  return std::ranges::find(names, "shm") < std::ranges::find(names, "tcp");
}

class GatewayTransport final : public Transport, public Gateway, Reception, XmpiHost, Watcher {
 public:
  GatewayTransport(Job& job, Await await)
      : hub_{job, *this, std::move(await), std::chrono::seconds(settings().tcp_timeout)},
        doorway_(hub_.sockets, *this),
        own_{{job.host_of(job.self()), prefers_shared_memory() ? doorway_.listen_locally(*this) : 0,
              random_value<Secret>(), doorway_.listen(*this, {&tcp::loopback, 1}, 0)},
             geteuid(),
             this_machine().nodename,
             getpid()} {
    hub_.sockets.watch(hub_.doorbell.descriptor(), EPOLLIN, this);
  }

  std::string_view name() const override { return "gateway"; }
  void start(Sink& sink) override { hub_.sink = &sink; }
  bool holds_bursts() const override { return false; }

  Link* connect(PeerId peer) override {
    const auto found = external_peers_.find(peer);
    return found == external_peers_.end() ? nullptr : found->second.connection();
  }

  bool poll(PollDepth depth) override {
    bool moved = false;
    for (Connection* connection : hub_.polled) moved |= connection->poll(depth);
    const int interval = hub_.awaiting > 0 ? turns_per_look_while_awaiting : turns_per_look;
    if (++turns_ >= interval || depth == PollDepth::thorough || hub_.look_soon || hub_.has_news)
        [[unlikely]]
      return look_around(depth) || moved;
    if (hub_.unpolled_streams > 0) [[unlikely]]
      moved |= hub_.sockets.serve(depth);
    return moved;
  }

  bool holds_packets() override {
    return !drained() || std::ranges::any_of(external_peers_, [](const auto& entry) {
      const Connection* connection = entry.second.connection();
      return connection != nullptr && connection->holds_packets();
    });
  }

  bool drained() override {
    return std::ranges::all_of(farewells_,
                               [](const auto& farewell) { return farewell->drained(); });
  }

  int begin_sleep() override {
    set_asleep(true);
    return hub_.sockets.descriptor();
  }

  void end_sleep() override { set_asleep(false); }

  Ref<Port> open_port(const PortOptions& options) override {
    return make_port(hub_, *this, doorway_, options);
  }

  std::unique_ptr<Line> connect(std::string_view name, PortProtocol protocol,
                                Deadline deadline) override {
    return call_port(hub_, *this, name, protocol, deadline);
  }

  std::unique_ptr<Line> borrow(int socket) override {
    int type = 0;
    socklen_t size = sizeof type;
    if (getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &size) != 0 || type != SOCK_STREAM) {
      fail(ErrorClass::arg, "descriptor {} is not a stream socket", socket);
    }
    tcp::Socket copy(fcntl(socket, F_DUPFD_CLOEXEC, 0));
    if (!copy) fail_system("copy a socket");
    return make_line(hub_, *this, {hub_.sockets, std::move(copy), false});
  }

  std::vector<std::byte> card(bool beyond_host) override {
    std::vector<tcp::SocketAddress>& endpoints = own_.destination.endpoints;
    if (beyond_host && !listens_outward_) {
      std::ranges::copy(doorway_.listen(*this, outward_addresses(), 0),
                        std::back_inserter(endpoints));
      listens_outward_ = true;
    }
    Card given = own_;
    std::vector<tcp::SocketAddress> pinned = doorway_.pinned_endpoints();
    std::erase_if(
        pinned, [](const tcp::SocketAddress& endpoint) { return endpoint.address.is_loopback(); });
    given.destination.endpoints.insert(given.destination.endpoints.begin(), pinned.begin(),
                                       pinned.end());
    return given.write();
  }

  void meet(std::span<const Acquaintance> acquaintances) override {
    std::vector<ExternalPeer*> met;
    for (const auto& [peer, bytes] : acquaintances) {
      ExternalPeer& external_peer = *met.emplace_back(&external_peer_for(peer));
      if (std::optional<Card> card = Card::read(bytes)) {
        if (own_.destination.local == 0 || card->user != own_.user) card->destination.local = 0;
        external_peer.meet(std::move(*card));
      } else {
        external_peer.lose("has sent a damaged card");
      }
    }
    // Twice, because a call may itself take the timeout to fail, and says more when it does.
    const Deadline deadline = Clock::now() + 2 * hub_.timeout + tcp::Patrol::max_time_unproved;
    for (ExternalPeer* external_peer : met) {
      if (!hub_.await(deadline, [external_peer] { return external_peer->is_settled(); }))
        external_peer->lose("has not answered in time");
    }
  }

  void leave() override {
    hub_.make_progress([&] {
      return std::ranges::none_of(external_peers_,
                                  [&](const auto& entry) { return hub_.sink->owes(entry.first); });
    });
    for (auto& [peer, external_peer] : external_peers_) see_off(external_peer);
    hub_.await(no_deadline, [&] { return drained(); });
    // What has come since is read, so that closing resets nothing.
    look_around(PollDepth::thorough);
    farewells_.clear();
  }

 private:
  // A ring stays on the doorbell until the sleeper is awake, whichever thread sees it first.
  bool serve(int /*descriptor*/) override {
    if (!hub_.asleep) hub_.doorbell.silence();
    return false;
  }

  const Secret& secret() const override { return own_.destination.secret; }

  void receive(Wire wire, const Proof& proof) override {
    if (const auto peer = hub_.job.external_peers().find(proof.caller()))
      return external_peer_for(*peer).answer(std::move(wire), proof, secret());
    wire.say(Verdict::make(Verdict::Answer::refused, proof, secret()));
  }

  PeerId adopt_xmpi(Wire wire, std::uint32_t context) override {
    const PeerId peer = hub_.job.external_peers().admit({random_value<std::uint64_t>(), 0}, 0);
    external_peer_for(peer).adopt_xmpi(std::move(wire), context);
    return peer;
  }

  ExternalPeer& external_peer_for(PeerId peer) {
    return external_peers_.try_emplace(peer, hub_, peer).first->second;
  }

  void set_asleep(bool asleep) {
    hub_.asleep = asleep;
    for (auto& [peer, external_peer] : external_peers_) {
      if (external_peer.connection() != nullptr) external_peer.connection()->set_asleep(asleep);
    }
  }

  [[gnu::noinline]] bool look_around(PollDepth depth) {
    turns_ = 0;
    hub_.look_soon = false;
    bool moved = hub_.sockets.serve(depth);
    for (Call* call : hub_.calls) moved |= call->advance();
    check_health();
    moved |= std::exchange(hub_.has_news, false);
    for (auto& [peer, external_peer] : external_peers_) {
      Connection* connection = external_peer.connection();
      if (connection != nullptr && !connection->is_polled()) moved |= connection->poll(depth);
      external_peer.catch_up();
    }
    ExternalPeers& known = hub_.job.external_peers();
    if (known.has_unheld()) known.sweep([&](PeerId peer) { return forget(peer); });
    std::erase_if(farewells_,
                  [&](const auto& farewell) { return farewell->is_over(hub_.timeout); });
    return moved;
  }

  void check_health() {
    const auto overdue = patrol_.begin_round(hub_.timeout);
    if (!overdue) return;
    doorway_.drop_strangers_from_before(*overdue);
    for (auto& [peer, external_peer] : external_peers_) {
      if (external_peer.connection() != nullptr) external_peer.connection()->check_health();
    }
  }

  void see_off(ExternalPeer& external_peer) {
    if (auto farewell = external_peer.part()) farewells_.push_back(std::move(farewell));
  }

  // A buffered send may outlive its communicator.
  bool forget(PeerId peer) {
    if (hub_.sink->owes(peer)) return false;
    if (auto entry = external_peers_.extract(peer)) see_off(entry.mapped());
    hub_.sink->renew(peer);
    hub_.job.modex().forget(peer);
    return true;
  }

  Hub hub_;
  int turns_ = 0;
  Doorway doorway_;
  Card own_;
  bool listens_outward_ = false;
  std::map<PeerId, ExternalPeer> external_peers_;
  std::vector<std::unique_ptr<GracefulClose>> farewells_;
  tcp::Patrol patrol_;
};

}  // namespace
}  // namespace gateway

OpenedGateway make_gateway(Job& job, Await await) {
  auto transport = std::make_unique<gateway::GatewayTransport>(job, std::move(await));
  Gateway& gateway = *transport;
  return {std::move(transport), gateway};
}

}  // namespace weft
