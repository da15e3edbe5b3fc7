#include "core/p2p/progress/progress_loop.hpp"

#include <algorithm>

#include "core/p2p/protocol/tagged/tagged_protocol.hpp"

namespace weft {

ProgressLoop::ProgressLoop(const EngineConfig& given, EngineLock& guard)
    : config(given), lock(guard) {
  endpoints.add(packets);
}

ProgressLoop::~ProgressLoop() {
  endpoints.loss_listeners.clear();
  endpoints.for_each([&](Endpoint& each) { endpoints.lose(each.peer, "the engine has stopped"); });
}

void ProgressLoop::add(std::unique_ptr<Transport> transport) {
  transport->start(packets.receiver);
  has_network_ |= !transport->shares_memory();
  if (Presence* shared = transport->presence()) presence = shared;
  if (transport->shares_memory()) host_transport = transport.get();
  packets.sender.add(*transport);
  sources.push_back(std::move(transport));
  has_new_work = true;
}

void ProgressLoop::add(std::unique_ptr<TaggedTransport> transport) {
  has_network_ = true;
  fabric_memory = transport->fabric_memory();
  sources.push_back(std::make_unique<tagged::TaggedProtocol>(endpoints, std::move(transport)));
}

void ProgressLoop::progress_around(const Matcher* lane) {
  packets.receiver.postpone(lane);
  poll_transports(PollDepth::quick);
  packets.receiver.postpone(nullptr);
  if (has_work()) work();
}

void ProgressLoop::take_arrivals() {
  packets.receiver.await(nullptr);
  packets.receiver.seek(nullptr);
  poll_transports(PollDepth::thorough);
}

void ProgressLoop::lose_after_arrivals(PeerId peer, std::string_view cause, bool orderly) {
  if (contexts.loss_of(peer) != nullptr) return;
  take_arrivals();
  if (contexts.external() != nullptr) contexts.external()->claim_all();
  endpoints.lose(peer, cause, orderly);
}

bool ProgressLoop::work() try {
  bool moved = packets.sender.push(packets.receiver);
  // A task that schedules itself runs again in the next turn, after the transports.
  for (auto due = ready_.size(); due > 0 && !ready_.empty(); --due) {
    Task& task = ready_.front();
    ready_.pop_front();
    if (in_background() && task.calls_program()) {
      left_to_program_.push_back(task);
      continue;
    }
    task.run();
    moved = true;
  }
  return moved;
} catch (...) {
  give_up();
}

[[gnu::noinline]] void ProgressLoop::relieve(Clock::time_point blocked_since) try {
  endpoints.relieve_starving_senders(blocked_since);
} catch (...) {
  give_up();
}

bool ProgressLoop::drained() const {
  return packets.sender.drained() &&
         std::ranges::all_of(sources, [](const auto& each) { return each->drained(); });
}

void ProgressLoop::request_progress() {
  may_owe.store(true, std::memory_order_relaxed);
  if (in_background()) return;
  has_new_work = true;
  if (background != nullptr) background->attend();
}

void ProgressLoop::leave_pending(Overlap overlap) {
  if (background == nullptr) return;
  if (!requests->attended) background->attend();
  if (overlap == Overlap::eventually) return;
  if (overlap == Overlap::soon) fegetmode(&float_mode.emplace());
  overlap_ = std::max(overlap_, overlap);
  const bool urgent = has_network_ || overlap_ == Overlap::soon;
  is_urgent.store(urgent, std::memory_order_relaxed);
  presence->away.store(true, std::memory_order_relaxed);
  if (urgent && wants_bell.load(std::memory_order_relaxed) && wants_bell.exchange(false)) {
    presence->ring();
  }
}

[[gnu::noinline]] void ProgressLoop::note_absence() {
  if (!requests->has_pending()) overlap_ = Overlap::eventually;
  presence->away.store(overlap_ != Overlap::eventually, std::memory_order_relaxed);
}

bool ProgressLoop::owes_deliveries() const {
  return detached_sends > 0 || packets.sender.has_backlog() ||
         std::ranges::any_of(sources, [](const auto& each) { return each->holds_packets(); });
}

void ProgressLoop::leave_background() {
  background_thread_ = {};
  ready_.splice(ready_.begin(), left_to_program_);
}

void ProgressLoop::hear(PeerId from, Signal signal) {
  if (signal.is_for_recovery()) {
    if (recovery != nullptr) recovery->hear(from, signal);
  } else if (monitor != nullptr) {
    monitor->hear(from, signal);
  }
}

void ProgressLoop::give_up() const {
  try {
    throw;
  } catch (const std::exception& cause) {
    if (config.abort != nullptr) config.abort(cause);
    throw;
  }
}

}  // namespace weft
