#pragma once

#include <list>
#include <memory>
#include <vector>

#include "core/p2p/protocol/engine_config.hpp"
#include "core/transport/tagged_transport.hpp"
#include "test/sim/dice.hpp"

namespace weft::sim {

class Provider;

// A tagged provider between the hosts of a job. Its habits are drawn from those of the real ones.
struct Fabric {
  Fabric(World& shared, const Limits& engines);

  World& world;
  TaggedLimits limits;
  const Limits& protocol;
  bool buffers_everything;  // as sockets does
  bool ignores_the_dead;    // sends to a peer that has gone may never end
  std::vector<Provider*> providers;
  std::uint64_t pieces = 0;  // of buffers with gaps, or that were meant for them
};

// Only send order is kept: a message is matched after those sent before it to the same rank. Data
// moves, and operations end, at any later time and in any order.
class Provider final : public TaggedTransport {
 public:
  Provider(Fabric& fabric, int rank);

  std::string_view name() const override { return "fabric"; }
  std::string_view provider() const override { return "the fake provider"; }
  const TaggedLimits& limits() const override { return fabric_.limits; }
  bool carries(PeerId peer) const override;

  bool send(PeerId to, Label label, std::span<const std::byte> bytes,
            OperationContext& operation) override;
  bool post(std::optional<PeerId> from, TagPattern pattern, std::span<std::byte> room,
            OperationContext& operation) override;
  void cancel(OperationContext& operation) override;
  std::optional<Outcome> claim(TagPattern pattern, OperationContext& operation) override;
  bool fetch(Label label, std::span<std::byte> room, OperationContext& operation) override;
  Outcome fetch_now(Label label, std::span<std::byte> room, OperationContext& operation) override;
  bool poll() override;
  std::vector<PeerFailure> check_peers(SilentPeers /*silent*/) override { return {}; }

  int sleep_descriptor() const override { return -1; }
  void prepare_sleep(Urgency /*urgency*/, bool /*has_core*/) override {}

 private:
  struct Message {
    int from;
    int to;
    Label label;
    std::vector<std::byte> copy;
    std::span<const std::byte> bytes;  // the sender's own, until `send` ends
    OperationContext* send = nullptr;  // while it waits for a receive
    OperationContext* receive = nullptr;
    std::span<std::byte> room{};
  };
  struct Posted {
    std::optional<PeerId> from;
    TagPattern pattern;
    std::span<std::byte> room;
    OperationContext* operation;
  };
  struct Completion {
    OperationContext* operation;
    Outcome outcome;
  };
  using Messages = std::list<Message>;

  Messages::iterator claimed_by(const OperationContext& operation);
  void match();
  Outcome move(Message& message);
  void end_send(OperationContext* operation, bool failed);
  void cut_off();

  Fabric& fabric_;
  World& world_;
  int rank_;
  Messages unsent_;    // leave only when this side polls
  Messages arriving_;  // are seen only when this side polls
  Messages unexpected_;
  Messages claimed_;
  Messages moving_;
  std::list<Posted> posted_;
  std::vector<Completion> completions_;
  std::vector<Completion> cancellations_;
  std::vector<OperationContext*> ignored_;
};

}  // namespace weft::sim
