#include "core/watch/hang_monitor.hpp"

#include <algorithm>
#include <thread>

#include "core/base/log.hpp"
#include "core/base/settings.hpp"
#include "core/runtime/launchers/launcher_monitor.hpp"
#include "core/watch/report_writer.hpp"
#include "core/watch/stall_report.hpp"

namespace weft {
namespace {

using std::chrono::milliseconds;

// After it, an edge is connected when it is first used.
constexpr milliseconds greeting_time{2000};
// A blocked rank is inspected ten times a second.
constexpr milliseconds time_to_notice_deadline{500};
// A rank that has reported stays out of its wait for so long, or it would add an error of its own
// when the job's other ranks go.
constexpr milliseconds time_to_be_ended{10'000};
// Other ranks may be printing their parts of a timeout's report.
constexpr milliseconds time_for_other_parts{500};
constexpr milliseconds longest_collecting_sleep{16};

std::vector<int> ranks_missing_from(const HangReport& report, int size) {
  std::vector<bool> reported(size);
  for (const RankGroup& group : report.groups) {
    for (const int rank : group.ranks) reported.at(rank) = true;
  }
  std::vector<int> missing;
  for (int rank = 0; rank < size; ++rank) {
    if (!reported[rank]) missing.push_back(rank);
  }
  return missing;
}

}  // namespace

HangMonitor::HangMonitor(Process& process)
    : process_(process),
      engine_(process.engine),
      tree_{process.job.self(), static_cast<PeerId>(process.job.placement().size)},
      team_(process.job_team.on_lane(Lane::partition_data)),
      detector_(tree_, [this](PeerId to, Signal words) { signal(to, words); }) {
  if (LauncherMonitor* launcher = process.job.launcher().monitor())
    leaf_.emplace([launcher](auto words) { launcher->send_signal(words); });
  // weftrun keeps the time of its own jobs.
  const auto limit = TimeLimit::from_environment();
  if (!limit || process.job.launcher().monitor() != nullptr) return;
  timeout_ = limit->seconds;
  deadline_ = Clock::now() + (limit->deadline - std::chrono::system_clock::now());
}

void HangMonitor::greet_neighbours() {
  std::vector<PeerId> awaited = tree_.children();
  if (!tree_.is_root()) awaited.push_back(tree_.parent());
  std::erase_if(awaited, [&](PeerId peer) {
    return engine_.shares_memory() && process_.job.shares_host(peer);
  });
  if (!awaited.empty() && awaited.back() < tree_.self) signal(awaited.back(), {signals::greeting});
  const auto has_answered = [&](PeerId peer) {
    const Endpoint* endpoint = engine_.endpoint(peer);
    return std::ranges::count(greeted_by_, peer) > 0 ||
           (endpoint != nullptr && endpoint->loss != nullptr);
  };
  const Clock::time_point end = Clock::now() + greeting_time;
  wait_until(
      engine_, [&] { return std::ranges::all_of(awaited, has_answered) || Clock::now() > end; },
      may_end_unaided);
}

bool HangMonitor::hear(PeerId from, Signal signal) {
  if (signal.kind == signals::greeting) {
    greeted_by_.push_back(from);
    if (from > tree_.self) engine_.signal(from, signal);
    return false;
  }
  if (signal.kind == signals::collect || signal.kind == signals::collector_wanted) {
    for_collector_.emplace_back(from, signal);
  } else {
    detector_.hear(signal);
  }
  return true;
}

void HangMonitor::inspect(const Stall& stall, bool only_arrivals) {
  const Clock::time_point now = Clock::now();
  LauncherMonitor* launcher = process_.job.launcher().monitor();
  if (launcher != nullptr && launcher->take_report_request())
    return launcher->report_wait(describe_stall(process_, stall).encode());

  // A rank that blocks later may only be waiting for one that is collecting.
  if (now - time_to_notice_deadline < deadline_) wait_at_deadline_ = engine_.ended_waits();
  const auto report_for = [&](HangCause cause) {
    const bool counts = cause == HangCause::deadlock || wait_at_deadline_ == engine_.ended_waits();
    collect(cause, counts ? describe_stall(process_, stall) : HangReport());
  };
  if (!for_collector_.empty()) {
    report_for(static_cast<HangCause>(for_collector_.front().second.number));
  } else if (now >= deadline_) {
    report_for(HangCause::timeout);
  } else if (settings().deadlock != "ignore" && finds_deadlock(only_arrivals, now)) {
    if (observer != nullptr && observer->try_to_end_deadlock()) return detector_.resume();
    report_for(HangCause::deadlock);
  }
}

bool HangMonitor::finds_deadlock(bool only_arrivals, Clock::time_point now) {
  if (leaf_) {
    for (const auto& words : process_.job.launcher().monitor()->take_signals()) leaf_->hear(words);
  }
  const std::span<const PeerId> exited = leaf_ ? leaf_->exited() : std::span<const PeerId>();
  std::optional<Activity> activity;
  if (only_arrivals && engine_.is_idle()) {
    const Census census = engine_.census(exited);
    activity = {engine_.ended_waits(), census.sent, census.in_flight, census.unconfirmed};
  }
  // What a provider holds as unexpected has not been counted as arrived.
  if (detector_.observe(activity, now) && engine_.claim_all()) {
    engine_.stir();
    activity.reset();
    detector_.observe(activity, now);
  }
  if (leaf_) {
    leaf_->detector().observe(activity, now);
    leaf_->detector().advance(now);
  }
  return exited.empty() && detector_.advance(now);
}

// The program does not go on meanwhile, or the reports that this rank has taken would be lost.
void HangMonitor::collect(HangCause cause, HangReport own) {
  const bool held = cause == HangCause::deadlock && settings().deadlock == "hold";
  if (attachments_ != nullptr && process_.job.launcher().monitor() == nullptr)
    own.attachments.push_back(attachments_->attachment());
  const Clock::time_point start = Clock::now();
  ReportCollector collector(tree_, *this, cause, start);
  collector.add(std::move(own));
  for (milliseconds pause{1};; pause = std::min(2 * pause, longest_collecting_sleep)) {
    if (engine_.progress(PollDepth::thorough)) pause = milliseconds(1);
    for (const auto& [from, signal] : std::exchange(for_collector_, {}))
      collector.hear(from, signal);
    receive_reports(collector);
    if (const auto report = collector.advance(Clock::now())) publish(cause, *report);
    if (collector.is_done() && (held || Clock::now() > start + time_to_be_ended)) break;
    std::this_thread::sleep_for(pause);
  }
  engine_.stir();
}

void HangMonitor::send_report(PeerId to, const HangReport& report) {
  auto& [bytes, send] = sends_.emplace_back();
  bytes = report.encode();
  send.start(team_, static_cast<int>(to), 0, raw_bytes(bytes.data(), std::ssize(bytes)));
}

void HangMonitor::receive_reports(ReportCollector& collector) {
  engine_.claim_all();
  while (const UnexpectedMessage* message = team_.matcher().find_message({any_source, 0})) {
    auto& [bytes, receive] = receives_.emplace_back();
    bytes.resize(message->length);
    receive.start(team_, message->source, 0, raw_bytes(bytes.data(), std::ssize(bytes)));
  }
  receives_.remove_if([&](const Transfer<Receive>& each) {
    if (each.operation.done() && each.operation.error() == nullptr)
      collector.add(HangReport::decode(each.bytes));
    return each.operation.done();
  });
}

void HangMonitor::publish(HangCause cause, const HangReport& report) const {
  Launcher& launcher = process_.job.launcher();
  if (launcher.monitor() != nullptr) return launcher.monitor()->report_deadlock(report.encode());

  const bool deadlock = cause == HangCause::deadlock;
  const std::vector<std::string> lines = write_report(report, cause);
  if (attachments_ != nullptr) attachments_->publish_attachments(report.attachments);
  log_line(deadlock ? deadlock_headline : timeout_headline(timeout_));
  for (const std::string& line : lines) log_line(line);
  if (deadlock && settings().deadlock == "hold") return log_line(hold_notice);
  if (deadlock) launcher.abort(status_deadlock, "the job is deadlocked");
  if (const auto missing = ranks_missing_from(report, team_.size()); !missing.empty()) {
    log_line(describe_unblocked(missing, 0));
    std::this_thread::sleep_for(time_for_other_parts);
  }
  launcher.abort(status_timed_out, "the job's time is up");
}

}  // namespace weft
