#include "core/profile/profiler.hpp"

#include <algorithm>
#include <bit>

#include "core/base/machine.hpp"
#include "core/p2p/request/send.hpp"
#include "core/profile/call_kinds.hpp"

namespace weft::profile {
namespace {

using EventType = TraceEvent::Kind;

Nanos in_nanos(Clock::duration time) { return std::chrono::nanoseconds(time).count(); }

// Sums of these are equal only for equal sets, as good as always.
std::uint64_t hash_of(std::int64_t number) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(&number), sizeof number});
}

TraceEvent event_of(const Outgoing& message) {
  return {.kind = EventType::send,
          .amount = message.bytes,
          .peer = static_cast<int>(message.peer),
          .tag = message.tag,
          .context = message.context};
}

bool names_member(const Incoming& receive, int source) {
  return source >= 0 && source < receive.peers->size();
}

}  // namespace

Profiler::Profiler(const CallSites& sites, const Team& job, std::size_t trace_capacity)
    : sites_(sites),
      job_(job.peers()),
      rank_(job.rank()),
      most_pairs_(trace_capacity > 0 ? std::max(trace_capacity, fewest_pairs) : 0),
      trace_(trace_capacity) {
  this_thread();
  entered_[key_of(*job_)] = 0;
}

Nanos Profiler::now() const { return in_nanos(Clock::now() - origin_); }

Profiler::ThreadState& Profiler::this_thread() {
  const auto [thread, is_new] = threads_.try_emplace(std::this_thread::get_id());
  if (is_new) {
    thread->second.number = static_cast<std::uint16_t>(threads_.size() - 1);
    thread->second.first_start = thread->second.last_end = without_pauses(now());
  }
  return thread->second;
}

Profiler::SiteState& Profiler::state_of(SiteId site) {
  if (site >= site_states_.size()) site_states_.resize(site + 1);
  return site_states_[site];
}

GroupKey Profiler::key_of(const PeerList& group) {
  if (const auto known = keys_.find(&group); known != keys_.end()) return known->second.second;
  if (keys_.size() >= most_known_lists) keys_.clear();
  GroupKey key = 0;
  for (int rank = 0; rank < group.size(); ++rank) key += hash_of(group[rank]);
  keys_[&group] = {&group, key};
  return key;
}

Collective Profiler::enter_collective(Owner owner, Nanos time) {
  Collective collective{.entered = time};
  for (const PeerList* group : {owner.group, owner.remote_group}) {
    if (group == nullptr) continue;
    if (group->has_external_peers()) return {};
    collective.group += key_of(*group);
    collective.members += group->size();
  }
  if (collective.members < 2 ||
      (entered_.size() >= most_groups && !entered_.contains(collective.group))) {
    return {};
  }
  collective.number = ++entered_[collective.group];
  return collective;
}

// Calls

Call Profiler::begin_call(SiteId site, Owner owner) {
  const std::lock_guard held(mutex_);
  ThreadState& thread = this_thread();
  Call call{.is_open = true, .site = site, .name = trace_.number_name(owner.name), .start = now()};
  std::optional<bool>& is_collective = state_of(site).is_collective;
  if (!is_collective) is_collective = is_collective_call(sites_[site].call);
  if (*is_collective) {
    if (owner.group == nullptr && sites_[site].call == "MPI_Finalize") owner.group = job_.get();
    call.collective = enter_collective(owner, call.start);
  }
  return std::exchange(thread.call, call);
}

void Profiler::end_call(const Call& outer) {
  const std::lock_guard held(mutex_);
  ThreadState& thread = this_thread();
  const Nanos end = now();
  const Nanos duration = thread.call.is_open ? end - thread.call.start : 0;
  if (thread.call.is_open && !paused_at_) account(thread, end);
  const bool was_vain = thread.call.poll == Poll::vain;
  thread.vain_poll_end = was_vain && !paused_at_ ? std::optional(end) : std::nullopt;
  if (!was_vain) thread.awaited = Request::finished_index;
  thread.last_end = without_pauses(end);
  thread.call = outer;
  thread.call.nested += duration;
}

void Profiler::account(ThreadState& thread, Nanos end) {
  const Call& call = thread.call;
  const bool is_vain = call.poll == Poll::vain;
  Nanos time = end - call.start - call.nested;
  Nanos waiting = is_vain ? time : std::min(call.waiting, time);
  bool continues_loop = false;
  if (call.poll != Poll::none && thread.vain_poll_end) {
    const Nanos gap = std::max<Nanos>(call.start - *thread.vain_poll_end, 0);
    continues_loop = thread.gaps.was_idle(gap, time);
    time += continues_loop ? gap : 0;
    waiting += continues_loop ? gap : 0;
  } else if (is_vain) {
    thread.gaps.begin_loop();
  }

  SiteState& site = state_of(call.site);
  site.totals += {1, is_vain ? 1 : 0, time, waiting};
  if (is_vain) {
    site.polling += waiting;
  } else if (const Nanos all = waiting + std::exchange(site.polling, 0);
             call.collective.members > 0) {
    add_arrival(call, end, all);
  } else if (all > 0 && call.peer >= 0) {
    const std::pair key(call.site, call.peer);
    if (waits_.size() < most_waits || waits_.contains(key)) waits_[key] += all;
  }

  // A loop of polls is one event.
  if (!continues_loop || thread.polls == nullptr) {
    thread.polls = trace_.add({.thread = thread.number,
                               .site = call.site,
                               .start = call.start,
                               .end = end,
                               .name = call.name});
  }
  if (TraceEvent* const event = thread.polls) {
    event->end = end;
    event->waiting = std::min(event->waiting + waiting, end - event->start);
    event->peer = call.collective.members > 0 ? -1 : call.peer;
    ++event->amount;
  }
}

void Profiler::add_arrival(const Call& call, Nanos left, Nanos waiting) {
  const Collective& collective = call.collective;
  const std::pair key(call.site, collective.group);
  if (arrivals_.size() >= most_arrivals && !arrivals_.contains(key)) return;
  auto& [sums, before, at_power, at_earlier_power] =
      arrivals_.try_emplace(key, Arrivals{collective.group, call.site, collective.members})
          .first->second.sums;
  before = sums;
  ++sums.count;
  sums.operations += hash_of(collective.number);
  sums.entered += static_cast<double>(collective.entered);
  sums.left += static_cast<double>(left);
  sums.waiting += waiting;
  if (std::has_single_bit(static_cast<std::uint64_t>(sums.count)))
    at_earlier_power = std::exchange(at_power, sums);
}

void Profiler::set_recording(bool on) {
  const std::lock_guard held(mutex_);
  const Nanos time = now();
  if (on && paused_at_) {
    trace_.add({.kind = EventType::pause, .start = *paused_at_, .end = time});
    paused_ += time - *paused_at_;
    paused_at_.reset();
    // Only the rest of each open call counts.
    for (auto& [id, thread] : threads_) {
      thread.call.start = time;
      thread.call.nested = 0;
      thread.call.waiting = 0;
    }
  } else if (!on && !paused_at_) {
    paused_at_ = time;
  }
}

void Profiler::polled(bool successful) {
  const std::lock_guard held(mutex_);
  this_thread().call.poll = successful ? Poll::successful : Poll::vain;
}

void Profiler::waited(Clock::duration idle, const Request* awaited) {
  const std::lock_guard held(mutex_);
  ThreadState& thread = this_thread();
  thread.call.waiting += in_nanos(idle);
  thread.call.awaited_send = dynamic_cast<const Send*>(awaited) != nullptr;
  thread.awaited = awaited != nullptr ? awaited->index() : Request::finished_index;
}

// Messages

void Profiler::note_peer(Call& call, PeerId peer, Evidence evidence) const {
  if (evidence <= call.evidence) return;
  call.evidence = evidence;
  const auto rank = static_cast<int>(peer);
  call.peer = rank < job_->size() && rank != rank_ ? rank : -1;
}

void Profiler::note_expected(Call& call, const Incoming& receive) const {
  if (names_member(receive, receive.source))
    note_peer(call, (*receive.peers)[receive.source], Evidence::expected);
}

void Profiler::note_message(TraceEvent message) {
  if (message.peer < job_->size()) message.number = trace_.count_message(message);
  if (!paused_at_) trace_.add(message);
}

void Profiler::note_send(const ThreadState& thread, const Outgoing& message) {
  if (most_pairs_ == 0) return;
  TraceEvent event = event_of(message);
  event.thread = thread.number;
  // Just inside the call, to which a viewer binds the arrow.
  event.start = event.end = thread.call.start + 1;
  note_message(event);
  if (paused_at_) return;
  ++sizes_[std::bit_width(static_cast<std::uint64_t>(message.bytes))];
  if (event.peer >= job_->size()) return;
  SentTotals& totals = sent_[message.peer];
  totals = {event.peer, totals.messages + 1, totals.bytes + message.bytes};
}

void Profiler::note_receive(const ThreadState& thread, const Incoming& receive,
                            const Status& status, Nanos posted) {
  if (most_pairs_ == 0) return;
  note_message({.kind = EventType::receive,
                .thread = thread.number,
                .start = posted,
                .end = now(),
                .amount = status.bytes,
                .peer = static_cast<int>((*receive.peers)[status.source]),
                .tag = status.tag,
                .context = receive.context});
}

void Profiler::expect(const Outgoing& message) {
  const std::lock_guard held(mutex_);
  note_peer(this_thread().call, message.peer, Evidence::expected);
}

void Profiler::expect(const Incoming& receive) {
  const std::lock_guard held(mutex_);
  note_expected(this_thread().call, receive);
}

void Profiler::sent(const Outgoing& message) {
  const std::lock_guard held(mutex_);
  ThreadState& thread = this_thread();
  if (thread.call.awaited_send) note_peer(thread.call, message.peer, Evidence::ended_last);
  note_send(thread, message);
}

void Profiler::received(const Incoming& receive, const Status& status) {
  if (!names_member(receive, status.source)) return;
  const std::lock_guard held(mutex_);
  ThreadState& thread = this_thread();
  note_peer(thread.call, (*receive.peers)[status.source], Evidence::ended);
  note_receive(thread, receive, status, thread.call.start);
}

void Profiler::probed(const Incoming& probe, const Status& status) {
  if (!names_member(probe, status.source)) return;
  const std::lock_guard held(mutex_);
  note_peer(this_thread().call, (*probe.peers)[status.source], Evidence::ended);
}

// Requests

void Profiler::activate(ThreadState& thread, RequestState& request) {
  request.active = true;
  request.site = thread.call.site;
  // Receives of one MPI_Startall keep their order.
  request.start = request.collective.entered = now();
  if (request.operation.out) note_send(thread, *request.operation.out);
}

void Profiler::add_request(Index request, Operation operation) {
  const std::lock_guard held(mutex_);
  ThreadState& thread = this_thread();
  RequestState state{std::move(operation), std::exchange(thread.call.collective, {})};
  if (!state.operation.persistent) activate(thread, state);
  if (request == Request::finished_index) return;
  if (auto old = requests_.find(request); old != requests_.end() && threads_.size() > 1) {
    if (displaced_.size() >= most_displaced) displaced_.erase(displaced_.begin());
    displaced_.emplace(std::pair(request, old->second.start), std::move(old.value()));
  }
  requests_.insert_or_assign(request, std::move(state));
}

void Profiler::start_request(Index request) {
  const std::lock_guard held(mutex_);
  if (auto found = requests_.find(request); found != requests_.end())
    activate(this_thread(), found.value());
}

void Profiler::await_request(Index request) {
  const std::lock_guard held(mutex_);
  const auto found = requests_.find(request);
  if (found == requests_.end()) return;
  ThreadState& thread = this_thread();
  thread.awaited = request;
  const Operation& operation = found->second.operation;
  if (operation.in) note_expected(thread.call, *operation.in);
  if (operation.out) note_peer(thread.call, operation.out->peer, Evidence::expected);
}

void Profiler::complete_request(Index request, const Status& status) {
  const std::lock_guard held(mutex_);
  ThreadState& thread = this_thread();
  if (auto found = requests_.find(request);
      found != requests_.end() && found->second.start <= thread.call.start) {
    if (found->second.active) complete(thread, request, found.value(), status);
    if (!found->second.operation.persistent) requests_.erase(found);
  } else if (auto old = displaced_.upper_bound({request, thread.call.start});
             old != displaced_.begin() && (--old)->first.first == request) {
    complete(thread, request, old->second, status);
    displaced_.erase(old);
  }
}

void Profiler::complete(ThreadState& thread, Index request, RequestState& state,
                        const Status& status) {
  const std::optional<Outgoing>& out = state.operation.out;
  const std::optional<Incoming>& in = state.operation.in;
  const Evidence evidence = request == thread.awaited ? Evidence::ended_last : Evidence::ended;
  if (evidence > thread.call.evidence) thread.call.collective = state.collective;
  if (status.cancelled) {
    if (out) trace_.count_message(event_of(*out), -1);
  } else if (in && names_member(*in, status.source)) {
    note_peer(thread.call, (*in->peers)[status.source], evidence);
    note_receive(thread, *in, status, state.start);
  } else {
    note_peer(thread.call, out ? out->peer : static_cast<PeerId>(rank_), evidence);
  }
  if (most_pairs_ > 0 && !paused_at_) {
    trace_.add({.kind = EventType::request,
                .thread = thread.number,
                .site = state.site,
                .start = state.start,
                .end = now()});
  }
  state.active = false;
}

void Profiler::free_request(Index request) {
  const std::lock_guard held(mutex_);
  const auto found = requests_.find(request);
  if (found == requests_.end()) return;
  // It will still take a message, which the numbers of later ones must allow for.
  if (const std::optional<Incoming>& in = found->second.operation.in;
      found->second.active && in && names_member(*in, in->source)) {
    trace_.count_message({.kind = EventType::receive,
                          .peer = static_cast<int>((*in->peers)[in->source]),
                          .tag = in->tag,
                          .context = in->context});
  }
  requests_.erase(found);
}

// Results

std::pair<Nanos, Nanos> Profiler::times() const {
  const std::lock_guard held(mutex_);
  Nanos waiting = 0;
  for (const SiteState& site : site_states_) waiting += site.totals.waiting;
  return {without_pauses(now()), waiting};
}

void Profiler::add_open_calls(RankProfile& profile) const {
  for (const auto& [id, thread] : threads_) {
    const Call& call = thread.call;
    const bool counts = call.is_open && !paused_at_;
    const Nanos end = profile.header.end;
    // The thread that started MPI is there throughout, and the others between their calls.
    profile.header.measured +=
        (thread.number == 0 || counts ? without_pauses(end) : thread.last_end) - thread.first_start;
    if (!counts) continue;
    const Nanos time = end - call.start - call.nested;
    profile.totals[call.site] += {1, 0, time, time};
    if (call.collective.members > 0) {
      profile.unfinished.push_back(
          {call.collective.group, call.collective.number, time, call.site});
    } else if (call.peer >= 0) {
      profile.waits.push_back({call.site, call.peer, time});
    }
    if (!trace_.has_room()) continue;
    profile.events.push_back({.thread = thread.number,
                              .site = call.site,
                              .start = call.start,
                              .end = end,
                              .waiting = time,
                              .amount = 1,
                              .name = call.name,
                              .peer = call.peer});
  }
}

RankProfile Profiler::snapshot() const {
  const std::lock_guard held(mutex_);
  RankProfile profile;
  const Nanos end = now();
  profile.header = {.rank = rank_,
                    .job_size = job_->size(),
                    .origin = in_nanos(origin_.time_since_epoch()),
                    .end = end,
                    .paused = end - without_pauses(end),
                    .sizes = sizes_};
  profile.host = this_machine().nodename;
  for (SiteId site = 0; site < site_states_.size(); ++site) {
    profile.sites.push_back(sites_[site]);
    profile.totals.push_back(site_states_[site].totals);
  }
  for (const auto& [key, waiting] : waits_)
    profile.waits.push_back({key.first, key.second, waiting});
  for (const auto& [key, arrivals] : arrivals_) profile.arrivals.push_back(arrivals);
  for (const auto& [group, entered] : entered_) profile.groups.push_back({group, entered});

  for (const auto& [peer, totals] : sent_) profile.sent.push_back(totals);
  std::ranges::stable_sort(profile.sent, std::greater(), &SentTotals::bytes);
  profile.sent.resize(std::min(profile.sent.size(), most_pairs_));
  profile.header.dropped_pairs = std::ssize(sent_) - std::ssize(profile.sent);

  trace_.copy_to(profile);
  if (paused_at_ && trace_.has_room())
    profile.events.push_back({.kind = EventType::pause, .start = *paused_at_, .end = end});
  add_open_calls(profile);
  return profile;
}

}  // namespace weft::profile
