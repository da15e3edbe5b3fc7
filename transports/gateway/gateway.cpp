#include "transports/gateway/gateway.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "core/base/error.hpp"
#include "core/base/machine.hpp"
#include "core/base/settings.hpp"
#include "core/runtime/external_peers.hpp"
#include "core/runtime/modex.hpp"
#include "transports/gateway/external_peer.hpp"
#include "transports/gateway/port.hpp"

namespace weft {
namespace gateway {
namespace {

// A look at the sockets is a system call, which a spin on shared memory can seldom afford.
constexpr int turns_per_epoll = 2048;
constexpr int turns_per_epoll_while_awaiting = 4;

bool prefers_shared_memory() {
  const auto& names = settings().transports;
  return std::ranges::find(names, "shm") < std::ranges::find(names, "tcp");
}

class GatewayTransport final : public Transport, public Gateway, XmpiHost, net::Watcher {
 public:
  GatewayTransport(Job& job, EngineLock& lock, Await await)
      : gateway_{job, lock, *this, std::move(await), std::chrono::seconds(settings().tcp_timeout)},
        authenticator_(gateway_.reactor, gateway_.acceptor,
                       std::bind_front(&GatewayTransport::receive, this)),
        own_{
            {job.host_of(job.self()), prefers_shared_memory() ? authenticator_.listen_locally() : 0,
             authenticator_.secret(), authenticator_.listen({&net::loopback, 1}, 0)},
            geteuid(),
            this_machine().nodename,
            getpid()} {
    gateway_.reactor.watch(gateway_.doorbell.descriptor(), EPOLLIN, this);
  }

  std::string_view name() const override { return "gateway"; }
  void forget_after_fork() override { gateway_.reactor.forget_after_fork(); }
  void start(Sink& sink) override { gateway_.sink = &sink; }
  bool holds_bursts() const override { return false; }

  Link* connect(PeerId peer) override {
    const auto found = external_peers_.find(peer);
    return found == external_peers_.end() ? nullptr : found->second.connection();
  }

  bool poll(PollDepth depth) override {
    bool moved = false;
    for (Connection* connection : gateway_.polled) moved |= connection->poll(depth);
    const int interval = gateway_.awaiting > 0 ? turns_per_epoll_while_awaiting : turns_per_epoll;
    if (++turns_ >= interval || depth == PollDepth::thorough || gateway_.look_soon ||
        gateway_.has_news) [[unlikely]]
      return poll_all(depth) || moved;
    if (gateway_.unpolled_streams > 0) [[unlikely]]
      moved |= gateway_.reactor.serve(depth);
    return moved;
  }

  bool holds_packets() override {
    return !drained() || std::ranges::any_of(external_peers_, [](const auto& entry) {
      const Connection* connection = entry.second.connection();
      return connection != nullptr && connection->holds_packets();
    });
  }

  bool drained() override {
    return std::ranges::all_of(closing_, [](const auto& closing) { return closing->drained(); });
  }

  int begin_sleep() override {
    set_asleep(true);
    return gateway_.reactor.descriptor();
  }

  void end_sleep() override { set_asleep(false); }

  Ref<Port> open_port(const PortOptions& options) override {
    return make_port(gateway_, *this, authenticator_, options);
  }

  std::unique_ptr<Line> connect(std::string_view name, PortProtocol protocol,
                                Deadline deadline) override {
    return connect_to_port(gateway_, *this, name, protocol, deadline);
  }

  std::unique_ptr<Line> borrow(int socket) override {
    int type = 0;
    socklen_t size = sizeof type;
    if (getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &size) != 0 || type != SOCK_STREAM) {
      fail(ErrorClass::arg, "descriptor {} is not a stream socket", socket);
    }
    net::Socket copy(fcntl(socket, F_DUPFD_CLOEXEC, 0));
    if (!copy) fail_system("copy a socket");
    return make_line(gateway_, *this, {gateway_.reactor, std::move(copy)});
  }

  std::vector<std::byte> card(bool beyond_host) override {
    std::vector<net::SocketAddress>& endpoints = own_.destination.endpoints;
    if (beyond_host && !listens_outward_) {
      std::ranges::copy(authenticator_.listen(outward_addresses(), 0),
                        std::back_inserter(endpoints));
      listens_outward_ = true;
    }
    GatewayContact given = own_;
    std::vector<net::SocketAddress> pinned = gateway_.acceptor.pinned_endpoints();
    std::erase_if(
        pinned, [](const net::SocketAddress& endpoint) { return endpoint.address.is_loopback(); });
    given.destination.endpoints.insert(given.destination.endpoints.begin(), pinned.begin(),
                                       pinned.end());
    return given.write();
  }

  void meet(std::span<const Acquaintance> acquaintances) override {
    std::vector<ExternalPeer*> met;
    for (const auto& [peer, bytes] : acquaintances) {
      ExternalPeer& external = *met.emplace_back(&external_peer_for(peer));
      if (std::optional<GatewayContact> contact = GatewayContact::read(bytes)) {
        if (own_.destination.local == 0 || contact->user != own_.user)
          contact->destination.local = 0;
        external.meet(std::move(*contact));
      } else {
        external.lose("has sent a damaged card");
      }
    }
    // Twice, because connecting may itself take the timeout to fail, and says more when it does.
    const Deadline deadline =
        Clock::now() + 2 * gateway_.timeout + net::Acceptor::max_time_unproved;
    for (ExternalPeer* external : met) {
      if (!gateway_.await(deadline, [external] { return external->is_settled(); }))
        external->lose("has not answered in time");
    }
  }

  void leave() override {
    gateway_.make_progress([&] {
      return std::ranges::none_of(
          external_peers_, [&](const auto& entry) { return gateway_.sink->owes(entry.first); });
    });
    for (auto& [peer, external] : external_peers_) part_with(external);
    gateway_.await(no_deadline, [&] { return drained(); });
    // What has come since is read, so that closing resets nothing.
    poll_all(PollDepth::thorough);
    closing_.clear();
  }

 private:
  // A ring stays on the doorbell until the sleeper is awake, whichever thread sees it first.
  bool serve(int /*descriptor*/) override {
    if (!gateway_.asleep) gateway_.doorbell.silence();
    return false;
  }

  void receive(net::WatchedSocket socket, const Proof& proof) {
    if (const auto peer = gateway_.job.external_peers().find(proof.caller()))
      return external_peer_for(*peer).answer(std::move(socket), proof, authenticator_.secret());
    socket.send(Reply::make(Reply::Answer::refused, proof, authenticator_.secret()));
  }

  PeerId adopt_xmpi(net::WatchedSocket socket, std::uint32_t context) override {
    const PeerId peer = gateway_.job.external_peers().admit({random_value<std::uint64_t>(), 0}, 0);
    external_peer_for(peer).adopt_xmpi(std::move(socket), context);
    return peer;
  }

  ExternalPeer& external_peer_for(PeerId peer) {
    return external_peers_.try_emplace(peer, gateway_, peer).first->second;
  }

  void set_asleep(bool asleep) {
    gateway_.asleep = asleep;
    for (auto& [peer, external] : external_peers_) {
      if (external.connection() != nullptr) external.connection()->set_asleep(asleep);
    }
  }

  [[gnu::noinline]] bool poll_all(PollDepth depth) {
    turns_ = 0;
    gateway_.look_soon = false;
    bool moved = gateway_.reactor.serve(depth);
    for (OutgoingConnection* outgoing : gateway_.outgoing) moved |= outgoing->advance();
    check_health();
    moved |= std::exchange(gateway_.has_news, false);
    for (auto& [peer, external] : external_peers_) {
      Connection* connection = external.connection();
      if (connection != nullptr && !connection->is_polled()) moved |= connection->poll(depth);
      external.catch_up();
    }
    ExternalPeers& known = gateway_.job.external_peers();
    if (known.has_unheld()) known.sweep([&](PeerId peer) { return forget(peer); });
    std::erase_if(closing_,
                  [&](const auto& closing) { return closing->is_over(gateway_.timeout); });
    return moved;
  }

  void check_health() {
    if (!gateway_.acceptor.sweep(gateway_.timeout)) return;
    for (auto& [peer, external] : external_peers_) {
      if (external.connection() != nullptr) external.connection()->check_health();
    }
  }

  void part_with(ExternalPeer& external) {
    if (auto closing = external.part()) closing_.push_back(std::move(closing));
  }

  // A buffered send may outlive its communicator.
  bool forget(PeerId peer) {
    if (gateway_.sink->owes(peer)) return false;
    if (auto entry = external_peers_.extract(peer)) part_with(entry.mapped());
    gateway_.sink->renew(peer);
    gateway_.job.modex().forget(peer);
    return true;
  }

  GatewayContext gateway_;
  int turns_ = 0;
  Authenticator authenticator_;
  GatewayContact own_;
  bool listens_outward_ = false;
  std::map<PeerId, ExternalPeer> external_peers_;
  std::vector<std::unique_ptr<GracefulClose>> closing_;
};

}  // namespace
}  // namespace gateway

OpenedGateway make_gateway(Job& job, EngineLock& lock, Await await) {
  auto transport = std::make_unique<gateway::GatewayTransport>(job, lock, std::move(await));
  Gateway& gateway = *transport;
  return {std::move(transport), gateway};
}

}  // namespace weft
