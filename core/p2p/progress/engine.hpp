#pragma once

#include <array>
#include <exception>
#include <memory>
#include <thread>
#include <vector>

#include "core/base/engine_lock.hpp"
#include "core/p2p/match/context_table.hpp"
#include "core/p2p/progress/finishers.hpp"
#include "core/p2p/progress/wait_graph.hpp"
#include "core/p2p/protocol/buffer_budget.hpp"
#include "core/p2p/protocol/packet/loopback.hpp"
#include "core/p2p/protocol/packet/receiver.hpp"
#include "core/p2p/protocol/packet/sender.hpp"

namespace weft {

class TaggedProtocol;
class TaggedTransport;
class Waiter;

// What an engine needs to know about the process that it runs in.
struct EngineConfig {
  // Ranks outnumber the cores, so spinning only delays the others.
  bool crowded() const { return ranks_per_core > 1; }

  PeerId self = 0;
  int ranks_per_core = 1;
  bool always_direct = false;  // direct copies are not timed against streams
  bool times_waits = false;    // even the shortest
  int lifeline = -1;           // see Launcher
  // Ends the job. Requests may be on their callers' stacks, so an exception from progress cannot be
  // allowed to unwind. Null lets it, for tests.
  void (*abort)(const std::exception& cause) = nullptr;
};

// One process's messaging: its transports, its channels and contexts, and the loop that drives
// them.
class Engine {
 public:
  explicit Engine(EngineConfig config);
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  // Starts the transport. Peers use the first one added that reaches them.
  void add(std::unique_ptr<Transport> transport);
  // At most one. It is the path to the peers that it carries, whatever else reaches them.
  void add(std::unique_ptr<TaggedTransport> transport);

  const EngineConfig& config() const { return config_; }
  const std::vector<std::unique_ptr<Transport>>& transports() const { return transports_; }
  ContextTable& contexts() { return contexts_; }
  Inbox& inbox() { return inbox_; }
  Outbox& outbox() { return outbox_; }
  Finishers& finishers() { return finishers_; }
  WaitGraph& wait_graph() { return wait_graph_; }
  BufferBudget& buffer_budget() { return buffer_budget_; }
  // Null unless a tagged transport has been added.
  TaggedProtocol* offload() const { return offload_; }
  Waiter& waiting() { return *waiting_; }
  // What the transport of this name has carried; "self" names the process's way to itself.
  Traffic traffic(std::string_view transport) const;
  Tally sent_to(PeerId peer) const;

  Endpoint& endpoint(PeerId peer) {
    Endpoint* known = known_channel(peer);
    return known != nullptr ? *known : open_channel(peer);
  }
  Endpoint* known_channel(PeerId peer) const {
    return peer < channels_.size() ? channels_[peer].get() : nullptr;
  }
  // Gives the channel a link, or a loss if no transport reaches its peer.
  void connect(Endpoint& endpoint) {
    if (endpoint.link == nullptr && !endpoint.loss) [[unlikely]]
      choose_link(endpoint);
  }

  // Gives the channel a tap, if its transport has one by now.
  void find_tap(Endpoint& endpoint);
  // How often a caller looks before its wait is worth a look at the clock. One that spins keeps the
  // lock, so it stops as soon as that is wanted, and does not spin while another thread waits.
  int first_turns() const { return engine_lock::enabled && has_waiter() ? 1 : first_turns_; }
  // A caller that waits runs it now and then. It may move the caller to a CPU with fewer ranks.
  void keep_spread(Clock::time_point now);
  // Yields the CPU, with the lock released.
  void give_turn();
  // Whether a receive may look at one tap alone, which it may not while other traffic needs this
  // process.
  bool may_tap() const { return !has_work() && !outbox_.has_offers() && !outbox_.in_burst(); }
  // Counts such a receive. Now and then one has to look everywhere else too.
  bool owes_progress() { return ++taps_ % taps_per_turn == 0; }
  std::uint32_t taps() const { return taps_; }
  static constexpr std::uint32_t taps_per_turn = 32;

  // The peer's channel if it has been lost or has left, or else null.
  const Endpoint* if_lost(PeerId peer) const {
    const Endpoint* known = known_channel(peer);
    return known != nullptr && known->loss ? known : nullptr;
  }
  bool has_losses() const { return losses_ > 0; }
  // Ends the receives that the channel's new loss dooms.
  void note_loss(const Endpoint& endpoint);
  // Makes a lost channel as good as new, for a guest that comes back or for the next one.
  void renew(PeerId peer);

  void schedule(Task& task) {
    if (!task.ready_hook.is_linked()) ready_.push_back(task);
  }

  // One turn of everything: arrivals, backlogs and tasks. Returns whether anything moved.
  bool progress(PollDepth depth) {
    bool moved = poll_transports(depth);
    if (has_work()) [[unlikely]]
      moved |= work();
    return moved;
  }
  // A quick turn that leaves the short unexpected messages of a lane in their rings for a while.
  // Once one is out, the lane's receives need requests, and a busy lane never catches up.
  void progress_around(const Matcher* lane);
  bool poll_transports(PollDepth depth) {
    bool moved = false;
    outbox_.forget_burst();
    try {
      Traffic* traffic = traffic_.data();
      for (const auto& transport : transports_) {
        inbox_.count_into(traffic++->received);
        moved |= transport->poll(depth);
      }
    } catch (...) {
      give_up();
    }
    return moved;
  }
  bool has_tasks() const { return !ready_.empty(); }
  // Whether `progress` has something to do that no arrival will announce.
  bool has_work() const { return outbox_.has_backlog() || !ready_.empty() || !loopback_.empty(); }

  // Sends a word to a rank of this job, behind the messages that have left for it.
  void signal(PeerId peer, Signal signal);
  void hear(PeerId from, Signal signal);
  // Whether some sender waits for credit that this process has yet to give.
  bool has_starving_senders() const;

  // Has the progress thread go on after the present call, for as long as deliveries are owed.
  void request_progress();
  // Whether a peer still needs something for which the program will make no further call.
  bool owes_deliveries() const;
  // Counts the sends under way that nobody will wait for.
  void count_detached_sends(int step) { detached_sends_ += step; }
  // Between these two, the calling thread is Weft's own.
  void enter_background() { background_thread_ = std::this_thread::get_id(); }
  void leave_background();
  bool has_background() const { return background_thread_ != std::thread::id(); }

  // Whether everything sent would still arrive if the process exited now.
  bool drained() const;

  // For a handler of exceptions that must not unwind.
  [[noreturn]] void give_up() const;

 private:
  [[gnu::cold]] Endpoint& open_channel(PeerId peer);
  void choose_link(Endpoint& endpoint);
  bool has_waiter() const;
  bool in_background() const { return background_thread_ == std::this_thread::get_id(); }
  bool work();

  EngineConfig config_;
  int first_turns_;
  std::uint32_t taps_ = 0;
  std::uint32_t turns_given_ = 0;
  std::vector<std::unique_ptr<Transport>> transports_;
  std::vector<std::unique_ptr<Endpoint>> channels_;
  TaggedProtocol* offload_ = nullptr;
  CpuBalancer* seating_ = nullptr;
  std::size_t losses_ = 0;
  ContextTable contexts_;
  std::array<Traffic, 5> traffic_;  // of each transport, and last of the loopback
  Inbox inbox_{*this, traffic_.back().received};
  Outbox outbox_{*this};
  Loopback loopback_;
  Finishers finishers_{*this};
  List<Task, SelfUnlinkingHook, &Task::ready_hook> ready_;
  std::unique_ptr<Waiter> waiting_;
  WaitGraph wait_graph_{*this};
  BufferBudget buffer_budget_;
  int detached_sends_ = 0;
  std::thread::id background_thread_;
  List<Task, SelfUnlinkingHook, &Task::ready_hook> left_to_program_;
};

}  // namespace weft
