#include "test/unit/transports/gateway_adapter.hpp"

#include <map>
#include <set>
#include <stdexcept>
#include <thread>

#include "core/runtime/external_peers.hpp"
#include "core/runtime/modex.hpp"
#include "transports/gateway/contact.hpp"
#include "transports/gateway/gateway.hpp"

namespace weft::test {
namespace {

class GatewayAdapter final : public Transport, Sink {
 public:
  GatewayAdapter(Job& job, GatewayRoute route)
      : job_(job),
        route_(route),
        opened_(make_gateway(job, lock_, std::bind_front(&GatewayAdapter::await, this))) {
    auto contact = gateway::GatewayContact::read(opened_.gateway.card(false)).value();
    if (route == GatewayRoute::stream) contact.destination.local = 0;
    job.modex().put(Space::runtime, "gateway", contact.write());
    all_.insert(this);
  }
  ~GatewayAdapter() override {
    leaving_ = true;
    opened_.gateway.leave();
    all_.erase(this);
  }

  // The ranks start in threads of their own.
  void start(Sink& sink) override {
    sink_ = &sink;
    opened_.transport->start(*this);
    std::vector<Gateway::Acquaintance> others;
    for (PeerId rank = 0; !job_.is_external(rank); ++rank) {
      if (rank == job_.self()) continue;
      const PeerId peer = job_.external_peers().admit(job_.name_of(rank), job_.host_of(rank));
      job_.external_peers().hold(peer);
      links_.try_emplace(rank, *opened_.transport, peer);
      const auto contact = job_.modex().get(rank, Space::runtime, "gateway").value();
      others.push_back({peer, {contact.begin(), contact.end()}});
    }
    opened_.gateway.meet(others);
  }

  Link* connect(PeerId rank) override {
    const Link* link = opened_.transport->connect(links_.at(rank).peer);
    if (link != nullptr && (links_.at(rank).is_ring() != (route_ == GatewayRoute::ring)))
      throw std::logic_error("the gateway has taken the other route");
    return &links_.at(rank);
  }

  std::string_view name() const override { return opened_.transport->name(); }
  bool poll(PollDepth depth) override { return opened_.transport->poll(depth); }
  bool holds_packets() override { return opened_.transport->holds_packets(); }
  // It is `leave` that waits for the peer's kernel.
  bool drained() override { return opened_.transport->drained() && !holds_packets(); }
  int begin_sleep() override { return opened_.transport->begin_sleep(); }
  void end_sleep() override { opened_.transport->end_sleep(); }

 private:
  // The gateway's link ends when its peer parts.
  struct RankLink final : Link {
    RankLink(Transport& transport, PeerId peer) : transport(transport), peer(peer) {}
    bool is_ring() const { return transport.connect(peer)->ring_sender() != nullptr; }
    Count send(Header header, const Data& data, Count offset, SendFlags flags) override {
      Link* link = transport.connect(peer);
      return link == nullptr ? refused : link->send(header, data, offset, flags);
    }

    Transport& transport;
    PeerId peer;
  };

  // One thread moves all the ranks, so the others must read while this one leaves.
  void await(const std::function<bool()>& over) {
    for (poll(PollDepth::thorough); !over(); poll(PollDepth::thorough)) {
      if (leaving_) {
        for (GatewayAdapter* each : all_) each->poll(PollDepth::thorough);
      }
      std::this_thread::yield();
    }
  }

  PeerId rank_of(PeerId peer) const { return static_cast<PeerId>(job_.name_of(peer).rank); }

  bool deliver(PeerId from, Header header, std::span<const std::byte> payload) override {
    return sink_->deliver(rank_of(from), header, payload);
  }
  std::byte* landing(PeerId from, Header header, Count size) override {
    return sink_->landing(rank_of(from), header, size);
  }
  void lose(PeerId peer, std::string_view cause) override { sink_->lose(rank_of(peer), cause); }
  void part(PeerId /*peer*/, std::string_view /*cause*/) override {}

  static inline std::set<GatewayAdapter*> all_;

  Job& job_;
  GatewayRoute route_;
  EngineLock lock_;
  OpenedGateway opened_;
  Sink* sink_ = nullptr;
  std::map<PeerId, RankLink> links_;
  bool leaving_ = false;
};

}  // namespace

std::unique_ptr<Transport> make_gateway_adapter(Job& job, GatewayRoute route) {
  return std::make_unique<GatewayAdapter>(job, route);
}

}  // namespace weft::test
