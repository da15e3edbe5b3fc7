#include "transports/tcp/tcp.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/base/machine.hpp"
#include "core/base/settings.hpp"
#include "transports/tcp/doorway.hpp"
#include "transports/tcp/link.hpp"
#include "transports/tcp/patrol.hpp"

namespace weft {
namespace tcp {
namespace {

// While links are read directly, the listeners are looked at once in this many quick polls.
constexpr unsigned polls_per_look_around = 32;

std::vector<Address> addresses_to_listen_on(const Hub& hub, std::string_view wanted) {
  std::vector<Address> addresses = select_addresses(hub.interfaces, wanted);
  std::erase_if(addresses, [&](const Address& address) {
    return hub.job.on_one_host() || address.is_loopback();
  });
  addresses.insert(addresses.begin(), loopback);
  return addresses;
}

class TcpTransport final : public Transport {
 public:
  TcpTransport(Job& job, const TcpOptions& options)
      : hub_{job, options.timeout,
             job.on_one_host() && options.interfaces.empty() ? std::vector<Interface>()
                                                             : host_interfaces()},
        doorway_(job, addresses_to_listen_on(hub_, options.interfaces), hub_.poller,
                 [this](Socket socket, const Hello& hello) { admit(std::move(socket), hello); }) {
    Card{wire_version, this_machine().nodename, doorway_.endpoints()}.publish(job.modex());
  }

  std::string_view name() const override { return "tcp"; }
  void start(Sink& sink) override { hub_.sink = &sink; }
  Link* connect(PeerId peer) override { return link_to(peer); }

  bool poll(PollDepth depth) override {
    ++hub_.polls;
    hub_.satisfied = false;
    bool moved = false;
    if (hub_.reads_directly) {
      // By index, because the sink may make links.
      for (std::size_t i = 0; i < hub_.active.size(); ++i) moved |= hub_.active[i]->serve(depth);
    }
    if (!hub_.reads_directly || depth == PollDepth::thorough ||
        hub_.polls % polls_per_look_around == 0) {
      moved |= hub_.poller.serve(depth, 2 * hub_.active.size() + Doorway::max_sockets);
      check_health();
    }
    if (!hub_.due.empty()) moved |= serve_due(depth);
    return moved;
  }

  bool holds_packets() override {
    auto& links = hub_.holding;
    while (!links.empty() && !(*links.begin())->holds_packets()) links.erase(links.begin());
    return !links.empty();
  }

  bool drained() override {
    bool all = true;
    for (PeerLink* link : hub_.active) all &= link->drained();
    return all;
  }

  int begin_sleep() override {
    hub_.read_directly(false);
    return hub_.poller.descriptor();
  }

  void end_sleep() override { hub_.read_directly(true); }

 private:
  PeerLink* link_to(PeerId peer) {
    if (const auto known = links_.find(peer); known != links_.end()) return &known->second;
    auto card = peer == hub_.job.self() ? std::nullopt : Card::of(peer, hub_.job.modex());
    if (!card) return nullptr;
    return &links_.try_emplace(peer, hub_, peer, std::move(*card)).first->second;
  }

  void admit(Socket socket, const Hello& hello) {
    const PeerId peer = hub_.job.peer_named(hello.caller());
    PeerLink* link = link_to(peer);
    if (link == nullptr) return;
    hub_.sink->attach(peer, *this, nullptr);
    link->adopt(std::move(socket), hello);
  }

  bool serve_due(PollDepth depth) {
    bool moved = false;
    // A peer that has gone may have left packets on a connection that is still to be accepted.
    if (std::any_of(hub_.due.begin(), hub_.due.end(), std::mem_fn(&PeerLink::is_broken)))
      moved = doorway_.serve(depth);
    serving_.clear();
    serving_.swap(hub_.due);
    for (PeerLink* link : serving_) moved |= link->serve_due(depth);
    return moved;
  }

  void check_health() {
    const auto overdue = patrol_.begin_round(hub_.timeout);
    if (!overdue) return;
    doorway_.drop_strangers_from_before(*overdue);
    for (PeerLink* link : hub_.active) link->check_health();
  }

  Hub hub_;
  Doorway doorway_;
  std::unordered_map<PeerId, PeerLink> links_;
  std::vector<PeerLink*> serving_;
  Patrol patrol_;
};

}  // namespace
}  // namespace tcp

std::unique_ptr<Transport> make_tcp_transport(Job& job, const TcpOptions& options) {
  return std::make_unique<tcp::TcpTransport>(job, options);
}

std::unique_ptr<Transport> make_tcp_transport(Job& job) {
  return make_tcp_transport(job,
                            {settings().interface, std::chrono::seconds(settings().tcp_timeout)});
}

}  // namespace weft
