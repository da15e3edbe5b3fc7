#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "core/coll/recovery/signal_channel.hpp"
#include "core/p2p/progress/engine.hpp"

namespace weft {

// The processes of a communicator.
struct Membership {
  static constexpr int usual_radix = 8;
  // Where ranks share cores, each level of a tree costs a round of the scheduler.
  static constexpr int oversubscribed_radix = 64;

  Team local;
  std::optional<Team> remote{};
  bool local_is_first = true;  // the other group says the opposite
  int radix = usual_radix;     // of the tree of agreements
};

// A process's part in one agreement.
class AgreementRequest : public Request {
 public:
  // Those of a group that have brought a new context and are not known to have died, in order.
  struct Survivors {
    std::vector<PeerId> peers;
    std::vector<ContextId> contexts;
  };
  // Every survivor gets the same, but that each group of two gets the other's flag.
  struct Outcome {
    int flag = 0;
    std::optional<Error> failure;  // a death that not all had acknowledged
    Survivors local;
    Survivors remote;
  };

  // Completes the request.
  virtual void conclude(Outcome outcome) = 0;

  int flag = ~0;
  std::optional<ContextId> new_context;
};

// Runs the agreements and revocations of a process's communicators over its engine.
//
// A communicator gets state here with the first of those. Others may need that state after the
// program has freed the communicator, so it goes only after one more agreement, which runs by
// itself. A process with no state answers that it is absent, and is passed over.
class Recovery final : RecoveryListener, Task {
 public:
  // Gives nothing for a context that has no communicator yet.
  using Describe = std::function<std::optional<Membership>(Context&)>;

  Recovery(Engine& engine, Describe describe);
  ~Recovery();

  // Agreements on one context run in the order of their starts.
  void start(Context& context, AgreementRequest& request);
  void revoke(Context& context);
  // The process makes no further call on this context. It may be called inside transports.
  void release(Context& context);
  bool has_state(ContextId id) const { return states_.contains(id); }
  // Whether some context that has been released still has state.
  bool is_closing() const { return closing_ > 0; }

 private:
  class State;
  struct Arrived {
    PeerId sender;
    recovery::SignalChannel::Words words;  // the two contexts, and a Message
  };

  void hear(PeerId from, Signal signal) override;
  void note_loss(PeerId peer, const Loss& loss) override;
  void run() override;
  void deliver(Arrived& arrived);
  // Null if there is none, and none can be made.
  State* state_of(ContextId id);
  State& required_state(Context& context);
  void make_due(ContextId id);

  Engine& engine_;
  Describe describe_;
  recovery::SignalChannel channel_{engine_};
  std::map<ContextId, std::unique_ptr<State>> states_;
  std::vector<Arrived> inbox_;
  std::vector<Arrived> early_;  // for communicators that are still being made
  std::set<ContextId> due_;
  int closing_ = 0;
};

}  // namespace weft
