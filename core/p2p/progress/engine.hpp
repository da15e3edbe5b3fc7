#pragma once

#include <map>
#include <set>

#include "core/p2p/progress/progress_thread.hpp"

namespace weft {

class FailureDetector;
class FailureMonitor;

// How a process stops using MPI: after a barrier of the whole job, or on its own.
enum class Leaving : bool { after_barrier, alone };

// One process's messaging. Sends and receives come to it through the functions of `request/`.
class Engine {
 public:
  // The lock is made first, since the program may call MPI before there is an engine.
  Engine(const EngineConfig& config, EngineLock& lock) : loop_(config, lock) {}

  // Starts the transport. Peers use the first one added that reaches them.
  void add(std::unique_ptr<Transport> transport) { loop_.add(std::move(transport)); }
  // At most one, before any context. It is the path to its peers, whatever else reaches them.
  void add(std::unique_ptr<TaggedTransport> transport) { loop_.add(std::move(transport)); }
  const EngineConfig& config() const { return loop_.config; }
  EngineLock& lock() const { return loop_.lock; }

  // Null if `max_contexts` are open.
  Ref<Context> open_context() {
    return loop_.contexts.full() ? nullptr : new Context(*this, loop_.contexts, loop_.blocks);
  }
  // Null if it has been closed.
  Context* context_at(ContextId address) const { return loop_.contexts.context_at(address); }
  std::vector<Context*> contexts() const { return loop_.contexts.all(); }

  // Transfers. The `try_` functions are as those of send.hpp and receive.hpp.

  [[gnu::always_inline]] bool try_send_short(PeerId peer, Header envelope, const std::byte* bytes,
                                             Count size) const {
    Endpoint* to = loop_.endpoints.find(peer);
    return to != nullptr && packet::PacketProtocol::try_send_short(*to, envelope, bytes, size);
  }
  bool try_send(PeerId peer, Header envelope, const Data& data, SendFlags flags) {
    return loop_.packets.try_send(loop_.endpoints[peer], envelope, data, flags);
  }
  bool try_receive(const Team& team, Pattern pattern, const Data& data, Status& status);
  // The endpoint for a send of this length, with any credit that has come back for it.
  Endpoint& endpoint_for_send(PeerId peer, Count length);
  void count_detached_sends(int step);
  int take_partition_tag();
  void return_partition_tag(int tag) { partition_tags_.erase(tag); }

  // Progress, as in wait.hpp and task.hpp.

  void schedule(Task& task) { loop_.schedule(task); }
  bool progress(PollDepth depth) { return loop_.progress(depth); }
  void poll(bool for_sought);
  void seek(const Matcher& lane, Pattern pattern) { loop_.packets.receiver.seek(&lane, pattern); }
  void block_until(const Condition& over);
  void block_until_done(const Request& request);
  // Sends what a burst of non-blocking sends has left in a transport. Calls that complete requests
  // run it even if they have nothing to wait for.
  void end_burst() {
    if (loop_.packets.sender.in_burst()) [[unlikely]]
      progress(PollDepth::quick);
  }
  bool drained() const { return loop_.drained(); }
  // Whether a provider carries some of the job's traffic. All ranks find the same.
  bool has_fabric() const { return loop_.contexts.external() != nullptr; }
  // Delivers what peers need before an exit. `last` says that nothing else keeps MPI open.
  void leave(Leaving leaving, bool last);

  // For waits on shared memory.

  // Whether a caller may look at one place alone. It may not while other traffic needs this
  // process, and now and then even so.
  bool may_skip_poll() { return !loop_.packets.receiver.count_immediate_receive() && is_quiet(); }
  template <class Test>
  [[gnu::always_inline]] bool linger(const Test& over) {
    return waiter_.linger(over, nullptr);
  }
  bool shares_memory() const { return loop_.host_transport != nullptr; }
  bool writes_ring_to(PeerId peer) { return loop_.packets.writes_ring_to(loop_.endpoints[peer]); }

  // For windows. Each is null if there is no such way.

  Neighbour* neighbour(PeerId peer) const {
    return shares_memory() ? loop_.host_transport->neighbour(peer) : nullptr;
  }
  FabricMemory* fabric_memory() const { return loop_.fabric_memory; }

  // The progress thread, for the engine that the program's calls drive.

  void serve_program(Request::Table& requests) {
    loop_.lock.serve(&waiter_);
    loop_.requests = &requests;
    loop_.background = &thread_;
  }
  void leave_pending(Overlap overlap) { loop_.leave_pending(overlap); }
  Ref<Counted> share_progress_thread() { return thread_.share(); }
  void dismiss_progress_thread() { thread_.dismiss(); }
  // While this is set, no rank of the job exits in good order: it would wait for this one.
  void expect_barrier(bool expected) { loop_.endpoints.peers_stay = expected; }
  void before_exit() {
    for (const auto& source : loop_.sources) source->before_exit();
  }
  pid_t progress_thread_id() const { return thread_.id(); }
  // For a forked child. Returns whether some other thread was at work in the engine.
  bool reset_after_fork();

  // Failures.

  // At most one. It tells of the job's own ranks.
  void add(std::unique_ptr<FailureDetector> detector);
  // Null unless failures are tolerated.
  FailureDetector* failure_detector() const;
  // Null takes the present one away.
  void set_recovery(RecoveryListener* recovery);
  bool has_losses() const { return loop_.contexts.has_losses(); }
  // Null unless the peer is lost.
  const Loss* loss_of(PeerId peer) const { return loop_.contexts.loss_of(peer); }
  // For a death that another process has told of. Not for use inside transports.
  void declare_dead(PeerId peer, std::string_view cause) {
    loop_.lose_after_arrivals(peer, cause, false);
  }
  // Looks for news, and runs no task, so it can be called in the middle of one.
  bool has_died(PeerId peer);

  // For observers.

  // Null if there has been no traffic.
  const Endpoint* endpoint(PeerId peer) const { return loop_.endpoints.find(peer); }
  // What each transport has carried, by its name; "self" is the process's way to itself.
  std::map<std::string_view, Traffic> traffic() const;
  Census census(std::span<const PeerId> exited = {}) const;
  PathInfo path_to(PeerId peer) const;
  // Brings every message that has arrived to its matcher. Returns whether any had not been there.
  bool claim_all() const {
    return loop_.contexts.external() != nullptr && loop_.contexts.external()->claim_all();
  }
  void set_wait_listener(WaitListener& listener) { waiter_.listener = &listener; }

  // For the monitor.

  void set_monitor(Monitor& monitor) { loop_.monitor = &monitor; }
  void signal(PeerId peer, Signal signal);
  // Ends the present stall.
  void stir() { waiter_.stirred = true; }
  bool stirred() const { return waiter_.stirred; }
  // Counts the waits that outlasted their first turns.
  std::uint32_t ended_waits() const { return waiter_.ended_waits; }
  // Whether only an arrival could make something happen here.
  bool is_idle() const {
    return !loop_.has_work() && !loop_.endpoints.has_starving_senders() && !census().is_moving;
  }
  // Whether a sender starves for want of budget, which the second function doubles.
  bool needs_more_budget() {
    return loop_.endpoints.budget().is_spent() && loop_.endpoints.has_starving_senders();
  }
  void double_budget() { loop_.endpoints.budget().double_limit(); }

 private:
  bool is_quiet() const {
    const packet::Sender& sender = loop_.packets.sender;
    return !loop_.has_work() && sender.numbered_sends() == 0 && !sender.in_burst();
  }
  bool await_turn(const Team& team, Endpoint& from);

  ProgressLoop loop_;
  Waiter waiter_{loop_};
  ProgressThread thread_{loop_, waiter_};
  FailureMonitor* failure_monitor_ = nullptr;
  std::set<int> partition_tags_;  // in use
  std::uint32_t partitioned_sends_ = 0;
};

inline Header envelope_of(const Team& team, int destination, int tag, Count length) {
  return {.kind = packet::message_kind,
          .length = static_cast<std::uint32_t>(length),
          .context = team.context_of(destination),
          .source = team.rank(),
          .tag = tag};
}

// The longest standard send that `try_send_short` takes.
inline constexpr Count longest_short_send = RingSender::longest;

// As `try_send`, for a rank and bytes in one run. It never throws.
[[gnu::always_inline]] inline bool try_send_short(const Team& team, int destination, int tag,
                                                  const std::byte* bytes, Count size) {
  return team.engine().try_send_short(team.peer(destination),
                                      envelope_of(team, destination, tag, size), bytes, size);
}

}  // namespace weft
