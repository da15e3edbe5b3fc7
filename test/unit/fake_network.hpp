#pragma once

#include <bit>
#include <deque>
#include <map>
#include <random>
#include <vector>

#include "core/p2p/match/team.hpp"
#include "core/p2p/progress/engine.hpp"

namespace weft::testing {

// Several engines in one process, joined by a transport that cuts, delays and refuses at random.
// Its direct copies fail at random too.
class FakeNetwork {
 public:
  FakeNetwork(int size, unsigned seed, Clock::time_point (*now)() = EngineConfig().now)
      : random_(seed) {
    for (int rank = 0; rank < size; ++rank) {
      auto& engine = *engines_.emplace_back(std::make_unique<Engine>(
          EngineConfig{.self = static_cast<PeerId>(rank), .now = now}, lock));
      engine.add(std::make_unique<Port>(*this, rank));
    }
    teams = open_teams();
  }

  std::vector<Team> open_teams() {
    std::vector<Team> opened;
    const int size = static_cast<int>(engines_.size());
    for (int rank = 0; rank < size; ++rank) {
      const Ref<Context> context = engine(rank).open_context();
      const auto peers = make_ref<PeerList>(0, size);
      context->set_members(peers, peers);
      opened.emplace_back(context, Lane::user, peers, make_ref<ContextIds>(context->id()), rank);
    }
    return opened;
  }

  Engine& engine(int rank) { return *engines_[rank]; }
  void turn(int rank) { engine(rank).progress(PollDepth::quick); }

  void lose(int rank, PeerId peer) { sinks_[rank]->lose(peer, "the peer is gone"); }

  // Runs every engine until nothing more can move.
  void settle() {
    for (bool busy = true; busy;) {
      busy = false;
      for (const auto& each : engines_)
        busy |= each->progress(PollDepth::thorough) || !each->drained();
      for (const auto& [ends, wire] : wires_) busy |= !wire.packets.empty();
    }
  }

  EngineLock lock;      // of all its engines
  bool jammed = false;  // every link refuses
  bool forbids_direct_copies = false;
  int direct_reads = 0;
  int direct_writes = 0;

 private:
  struct Wire final : Link, LocalCopies {
    Count send(Header header, const Data& data, Count offset, SendFlags /*flags*/) override {
      if (network->jammed || packets.size() >= 16 || network->draw(4) == 0) return refused;
      const Count size = std::min(data.bytes - offset, indivisible + network->draw(30000));
      std::vector<std::byte> payload(size);
      data.read(offset, payload.data(), size);
      packets.emplace_back(header, std::move(payload));
      return size;
    }

    LocalCopies* local_copies() override { return this; }
    void copy_out(std::byte* to, std::span<const std::byte> piece, Count /*length*/) override {
      std::ranges::copy(piece, to);
    }
    bool offers_single_copy() const override { return true; }
    std::optional<Count> receivers_share(const std::byte* /*to*/, PeerAddress /*from*/,
                                         Count length, Busy /*receiver*/) override {
      const bool direct =
          length > Limits().eager && !network->forbids_direct_copies && network->draw(4) != 0;
      return direct ? std::optional(length / 2) : std::nullopt;
    }

    bool read(std::byte* to, PeerAddress from, Count size, Count /*length*/) override {
      ++network->direct_reads;
      return copy(address_for_peer(to), from, size);
    }

    bool write(PeerAddress to, const std::byte* from, Count size) override {
      ++network->direct_writes;
      return copy(to, address_for_peer(from), size);
    }

    bool copy(PeerAddress to, PeerAddress from, Count size) const {
      const Count copied = network->draw(4) == 0 ? size / 3 : size;
      std::copy_n(std::bit_cast<const std::byte*>(from), copied, std::bit_cast<std::byte*>(to));
      return copied == size;
    }

    FakeNetwork* network = nullptr;
    std::deque<std::pair<Header, std::vector<std::byte>>> packets;
  };

  struct Port final : Transport {
    Port(FakeNetwork& all, PeerId rank) : network(all), self(rank) {}

    std::string_view name() const override { return "fake"; }
    void start(Sink& given) override { sink = network.sinks_[self] = &given; }
    bool drained() override { return true; }
    int begin_sleep() override { return -1; }
    void end_sleep() override {}

    Link* connect(PeerId peer) override {
      Wire& wire = network.wires_[{self, peer}];
      wire.network = &network;
      return &wire;
    }

    bool poll(PollDepth depth) override {
      bool moved = false;
      for (auto& [ends, wire] : network.wires_) {
        while (ends.second == self && !wire.packets.empty() &&
               (depth == PollDepth::thorough || network.draw(3) != 0)) {
          const auto [header, payload] = std::move(wire.packets.front());
          wire.packets.pop_front();
          std::byte* place = sink->landing(ends.first, header, std::ssize(payload));
          const bool land = place != nullptr && network.draw(2) == 0;
          if (land) std::ranges::copy(payload, place);
          sink->deliver(ends.first, header, {land ? place : payload.data(), payload.size()});
          moved = true;
        }
      }
      return moved;
    }

    FakeNetwork& network;
    PeerId self;
    Sink* sink = nullptr;
  };

  Count draw(unsigned bound) { return static_cast<Count>(random_() % bound); }

  std::mt19937 random_;
  std::map<std::pair<PeerId, PeerId>, Wire> wires_;
  std::map<PeerId, Sink*> sinks_;
  std::vector<std::unique_ptr<Engine>> engines_;

 public:
  std::vector<Team> teams;  // last, so that they go before their engines
};

}  // namespace weft::testing
