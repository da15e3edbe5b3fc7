#include "core/p2p/progress/engine.hpp"
#include "core/p2p/progress/failure_monitor.hpp"

namespace weft {

// Where ranks share cores, the sender needs a turn first. Returns whether its ring may still be
// used.
[[gnu::noinline]] bool Engine::await_turn(const Team& team, Endpoint& from) {
  packet::PacketProtocol::stop_postponing(from);
  if (loop_.packets.receiver.count_immediate_receive()) loop_.progress_around(&team.matcher());
  const auto is_usable = [&] { return from.ring_receiver != nullptr && team.matcher().idle(); };
  const auto over = [&] {
    return !is_usable() || from.ring_receiver->is_new(from.ring_receiver->stamp());
  };
  return (over() || waiter_.linger(over, &team.matcher())) && is_usable();
}

[[gnu::always_inline]] inline bool Engine::try_receive(const Team& team, Pattern pattern,
                                                       const Data& data, Status& status) {
  if (!team.matcher().idle() || !is_quiet()) return false;
  Endpoint* from = loop_.endpoints.find(team.peer(pattern.source));
  if (from == nullptr || from->ring_receiver == nullptr) [[unlikely]]
    return false;
  const bool yields = waiter_.policy.yields;
  if (yields && !lock().threaded()) [[unlikely]] {
    if (!await_turn(team, *from)) return false;
  } else if (loop_.packets.receiver.count_immediate_receive()) [[unlikely]] {
    return false;
  }
  const RingReceiver& ring = *from->ring_receiver;
  Stamp stamp = ring.stamp();
  if (!ring.is_new(stamp) && !yields) {
    for (int turns = waiter_.first_turns(); !ring.is_new(stamp) && --turns > 0 && !lock().wanted();
         stamp = ring.stamp()) {
      relax_cpu();
    }
  }
  return packet::PacketProtocol::try_take(*from, stamp, team.matcher().address, pattern, data,
                                          status);
}

[[gnu::flatten]] bool try_receive(const Team& team, int source, int tag, const Data& data,
                                  Status& status) {
  return source >= 0 && data.bytes <= longest_immediate_receive && data.layout == nullptr &&
         team.engine().try_receive(team, {source, tag}, data, status);
}

Endpoint& Engine::endpoint_for_send(PeerId peer, Count length) {
  Endpoint& to = loop_.endpoints[peer];
  // A process that only sends has yet to read the credit that came back.
  if (length <= config().limits.eager && !to.credit.covers(charge_for(length))) {
    loop_.poll_transports(PollDepth::quick);
  }
  return to;
}

void Engine::count_detached_sends(int step) {
  loop_.detached_sends += step;
  if (step > 0) loop_.request_progress();
}

// Tags come round as late as they can, since a freed request's last message may be unreceived.
int Engine::take_partition_tag() {
  for (;;) {
    const auto tag = static_cast<int>(partitioned_sends_++ % tag_upper_bound);
    if (partition_tags_.insert(tag).second) return tag;
  }
}

void Engine::poll(bool for_sought) {
  if (!for_sought) loop_.packets.receiver.seek(nullptr);
  loop_.packets.receiver.await(nullptr);
  loop_.arrive();
  waiter_.after_poll(progress(PollDepth::thorough));
  loop_.depart();
}

void Engine::block_until(const Condition& over) {
  loop_.arrive();
  if (!waiter_.spin(over)) waiter_.block(over);
  loop_.depart();
}

void Engine::block_until_done(const Request& request) {
  // With threads, the latest waiter's request is awaited until any of the waits ends.
  loop_.packets.receiver.await(&request);
  const auto done = [&] { return request.done(); };
  loop_.arrive();
  if (!waiter_.spin(done)) {
    waiter_.block(Condition(done, [&] { return Needs{.requests = {&request}}; }), &request);
  }
  loop_.depart();
  loop_.packets.receiver.await(nullptr);
}

void Engine::leave(Leaving leaving, bool last) {
  const bool alone = leaving == Leaving::alone;
  if (alone && last) wait_until(*this, [&] { return census().open_sends == 0; });
  bool needs_receipts = false;
  for (Protocol* protocol : loop_.endpoints.protocols()) {
    if (last || !alone) needs_receipts |= protocol->leave(!alone);
  }
  const auto wait_at_most = [&](Clock::duration limit, std::size_t Census::*count) {
    const Clock::time_point deadline = config().now() + limit;
    wait_until(
        *this, [&] { return census().*count == 0 || config().now() > deadline; }, may_end_unaided);
  };
  if (needs_receipts) {
    wait_at_most(config().peer_timeout, &Census::receipts_awaited);
    // A peer that needed no last receipt may have gone, and then no provider says so.
    wait_at_most(std::chrono::seconds(2), &Census::receipts_owed);
  }
  flush(*this);
}

bool Engine::reset_after_fork() {
  thread_.forget_after_fork();
  if (FailureDetector* detector = failure_detector()) {
    detector->forget_after_fork();
    for (const auto& source : loop_.sources) source->forget_after_fork();
  }
  const bool torn = lock().reset_after_fork() || loop_.has_background() || !waiter_.visits();
  if (!torn) return false;
  lock().serve(nullptr);
  loop_.background = nullptr;
  return true;
}

void Engine::add(std::unique_ptr<FailureDetector> detector) {
  auto monitor = std::make_unique<FailureMonitor>(*this, loop_, std::move(detector));
  failure_monitor_ = monitor.get();
  loop_.endpoints.loss_listeners.push_back(monitor.get());
  loop_.sources.push_back(std::move(monitor));
}

FailureDetector* Engine::failure_detector() const {
  return failure_monitor_ != nullptr ? &failure_monitor_->detector() : nullptr;
}

void Engine::set_recovery(RecoveryListener* recovery) {
  std::erase(loop_.endpoints.loss_listeners, std::exchange(loop_.recovery, recovery));
  if (recovery != nullptr) loop_.endpoints.loss_listeners.push_back(recovery);
}

bool Engine::has_died(PeerId peer) {
  loop_.take_arrivals();
  return loss_of(peer) != nullptr ||
         (failure_monitor_ != nullptr && failure_monitor_->has_heard_of(peer));
}

std::map<std::string_view, Traffic> Engine::traffic() const {
  std::map<std::string_view, Traffic> all;
  loop_.endpoints.for_each([&](const Endpoint& each) {
    if (each.route.empty()) return;
    all[each.route].sent += each.traffic.sent;
    all[each.route].received += each.traffic.received;
  });
  return all;
}

Census Engine::census(std::span<const PeerId> exited) const {
  Census census{.exited = exited};
  for (const Protocol* protocol : loop_.endpoints.protocols()) protocol->add_to(census);
  return census;
}

PathInfo Engine::path_to(PeerId peer) const {
  const Endpoint* to = endpoint(peer);
  for (const auto& source : loop_.sources) {
    if (to != nullptr && source->name() == to->route) return source->path_to(peer);
  }
  return {};
}

void Engine::signal(PeerId peer, Signal signal) {
  stir();
  Endpoint& to = loop_.endpoints[peer];
  to.protocol.signal(to, signal);
}

}  // namespace weft
