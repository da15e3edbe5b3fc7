#include "core/p2p/progress/engine.hpp"

#include <sched.h>

#include <algorithm>

#include "core/base/log.hpp"
#include "core/base/settings.hpp"
#include "core/p2p/progress/waiter.hpp"
#include "core/p2p/protocol/tagged/tagged_protocol.hpp"
#include "core/transport/cpu_balancer.hpp"

namespace weft {
namespace {

// Most waits of a busy program end within these turns.
int first_turns_in(const EngineConfig& config) {
  if (config.times_waits) return 1;
  return config.crowded() ? 8 : 256;
}

}  // namespace

void Task::schedule() { engine_.schedule(*this); }

Engine::Engine(EngineConfig config)
    : config_(config),
      first_turns_(first_turns_in(config)),
      waiting_(std::make_unique<Waiter>(*this)) {}

Engine::~Engine() {
  for (const auto& endpoint : channels_) {
    if (endpoint) inbox_.lose(endpoint->peer, "the engine has stopped");
  }
}

void Engine::add(std::unique_ptr<Transport> transport) {
  if (transports_.size() == traffic_.size() - 1) fail(ErrorClass::intern, "too many transports");
  transport->start(inbox_);
  if (seating_ == nullptr) seating_ = transport->seating();
  transports_.push_back(std::move(transport));
}

void Engine::add(std::unique_ptr<TaggedTransport> transport) {
  auto offload = std::make_unique<TaggedProtocol>(*this, std::move(transport));
  offload_ = offload.get();
  contexts_.narrow_ids(offload_->layout().context_mask());
  add(std::move(offload));
}

Traffic Engine::traffic(std::string_view transport) const {
  if (offload_ != nullptr && offload_->name() == transport) return offload_->counters().traffic;
  const Traffic* route = transport == "self" ? &traffic_.back() : nullptr;
  for (std::size_t index = 0; index < transports_.size(); ++index) {
    if (transports_[index]->name() == transport) route = &traffic_.at(index);
  }
  if (route == nullptr) return {};
  Traffic whole = *route;
  for (const auto& endpoint : channels_) {
    if (endpoint && endpoint->route == route) whole.sent += endpoint->sent;
  }
  return whole;
}

Tally Engine::sent_to(PeerId peer) const {
  if (offload_ != nullptr && offload_->peers().contains(peer))
    return offload_->peers().at(peer).started;
  return peer < channels_.size() && channels_[peer] ? channels_[peer]->sent : Tally{};
}

[[gnu::noinline]] Endpoint& Engine::open_channel(PeerId peer) {
  if (peer >= channels_.size()) channels_.resize(std::size_t{peer} + 1);
  channels_[peer] = std::make_unique<Endpoint>(peer);
  return *channels_[peer];
}

[[gnu::noinline]] void Engine::find_tap(Endpoint& endpoint) {
  for (std::size_t index = 0;
       index < transports_.size() && !endpoint.ring_receiver && !endpoint.loss; ++index) {
    endpoint.ring_receiver = transports_[index]->ring_receiver(endpoint.peer);
    endpoint.tapped = &traffic_.at(index).received;
  }
}

void Engine::note_loss(const Endpoint& endpoint) {
  ++losses_;
  buffer_budget_.give_back(endpoint.allowance - first_allowance);
  for (const Ref<Context>& context : contexts_.all()) context->note_loss(endpoint);
}

// In place, since old messages may still point to it.
void Engine::renew(PeerId peer) {
  if (if_lost(peer) == nullptr) return;
  --losses_;
  if (Traffic* route = channels_[peer]->route) route->sent += channels_[peer]->sent;
  std::destroy_at(channels_[peer].get());
  std::construct_at(channels_[peer].get(), peer);
}

void Engine::choose_link(Endpoint& endpoint) {
  if (endpoint.peer == config_.self) endpoint.link = &loopback_;
  endpoint.route = &traffic_.back();
  for (Traffic* traffic = traffic_.data(); const auto& transport : transports_) {
    if (endpoint.link != nullptr) break;
    endpoint.route = traffic++;
    endpoint.link = transport->connect(endpoint.peer);
    endpoint.holds_bursts = transport->holds_bursts();
    if (endpoint.link != nullptr && settings().verbose) {
      log("reaches rank {} over {}", endpoint.peer, transport->name());
    }
  }
  if (endpoint.link == nullptr) {
    inbox_.lose(endpoint.peer, text("none of the transports that WEFT_TRANSPORTS allows reaches "
                                    "rank {}",
                                    endpoint.peer));
  }
  if (endpoint.loss) return;
  endpoint.ring_sender = endpoint.link->ring_sender();
  endpoint.credit = first_allowance;
}

void Engine::progress_around(const Matcher* lane) {
  {
    const Inbox::Postponement postponement(inbox_, lane);
    poll_transports(PollDepth::quick);
  }
  if (has_work()) work();
}

void Engine::keep_spread(Clock::time_point now) {
  if (seating_ != nullptr) seating_->attend(now);
}

void Engine::give_turn() {
  // A look at the clock at every turn would slow short exchanges by a twentieth.
  constexpr std::uint32_t turns_per_clock_reading = 8;
  if (++turns_given_ % turns_per_clock_reading == 0) keep_spread(Clock::now());
  const Unlocked unlocked;
  sched_yield();
}

bool Engine::has_waiter() const { return !waiting_->visits().has_value(); }

bool Engine::work() try {
  bool moved = outbox_.push();
  if (!loopback_.empty()) {
    inbox_.count_into(traffic_.back().received);
    loopback_.deliver(config_.self, inbox_);
    moved = true;
  }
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

void Engine::leave_background() {
  background_thread_ = {};
  ready_.splice(ready_.begin(), left_to_program_);
}

void Engine::request_progress() {
  if (in_background()) return;
  waiting_->note_new_work();
  engine_lock::watch_returns();
}

bool Engine::owes_deliveries() const {
  return detached_sends_ > 0 || outbox_.has_backlog() ||
         std::ranges::any_of(transports_, [](const auto& each) { return each->holds_packets(); });
}

void Engine::signal(PeerId peer, Signal signal) {
  waiting_->stir();
  if (offload_ != nullptr && offload_->carries(peer)) {
    return offload_->outbox().notify(offload_->peer(peer),
                                     {.kind = Notice::Kind::signal, .signal = signal});
  }
  outbox_.send_control(endpoint(peer), header_of(signal), {});
}

void Engine::hear(PeerId from, Signal signal) {
  switch (signal.kind) {
    case Signal::Kind::inquiry:
      return finishers_.hear_question(from);
    case Signal::Kind::finished:
      return finishers_.hear_answer(from);
    case Signal::Kind::query:
      return wait_graph_.hear_query(from, signal);
    case Signal::Kind::blocked:
      return wait_graph_.hear_answer(signal);
  }
  fail(ErrorClass::intern, "process {} sent a signal of an unknown kind", from);
}

bool Engine::has_starving_senders() const {
  return inbox_.has_starving_senders() || (offload_ != nullptr && offload_->has_starving_senders());
}

bool Engine::drained() const {
  return outbox_.drained() &&
         std::ranges::all_of(transports_, [](const auto& each) { return each->drained(); });
}

void Engine::give_up() const {
  try {
    throw;
  } catch (const std::exception& cause) {
    if (config_.abort != nullptr) config_.abort(cause);
    throw;
  }
}

}  // namespace weft
