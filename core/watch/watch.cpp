#include "core/watch/watch.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/runtime/external_peers.hpp"
#include "core/watch/hang_report.hpp"
#include "core/watch/hopeless.hpp"
#include "core/watch/pending.hpp"

namespace weft {
namespace {

// Safety does not rest on this. It leaves time for a hopeless call to fail first.
constexpr std::chrono::milliseconds stall_before_report{1500};

// Whether no thread but those that are blocked could call MPI now. No if /proc cannot tell.
bool all_callers_are_blocked(const Engine& engine, const Stall& stall) {
  if (!engine.lock().threaded()) return true;
  std::error_code failure;
  const std::string own = std::to_string(engine.progress_thread_id());
  return std::ssize(stall.waits) ==
         std::ranges::count_if(std::filesystem::directory_iterator("/proc/self/task", failure),
                               [&](const auto& thread) { return thread.path().filename() != own; });
}

// The other ranks of this job that could end one of the waits. Empty if something else could.
std::optional<std::vector<PeerId>> awaited_peers(Engine& engine, const Stall& stall) {
  if (!all_callers_are_blocked(engine, stall)) return std::nullopt;
  const Job& job = *engine.config().job;
  std::set<PeerId> peers;
  for (const Needs& needs : stall.waits) {
    if (needs.may_end_unaided) return std::nullopt;
    for (const std::optional<Pending>& pending : pending_of(engine, needs)) {
      if (!pending) continue;
      for (const PeerId peer : pending->peers()) {
        // A process of another job cannot be asked.
        if (job.is_external(peer)) {
          const Endpoint* external_peer = engine.endpoint(peer);
          if (external_peer == nullptr || !external_peer->starving_hook.is_linked())
            return std::nullopt;
        } else if (peer != job.self()) {
          peers.insert(peer);
        }
      }
    }
  }
  return std::vector(peers.begin(), peers.end());
}

}  // namespace

bool Watch::is_stalled(const Stall& stall) const {
  return Clock::now() - stall.since >= stall_before_report &&
         process_.job.external_peers().empty() &&
         std::ranges::none_of(stall.waits, &Needs::may_end_unaided) && engine_.is_idle() &&
         all_callers_are_blocked(engine_, stall);
}

void Watch::inspect(const Stall& stall) {
  if (!engine_.stirred() && wait_graph_.is_due()) {
    if (const auto awaited = awaited_peers(engine_, stall)) wait_graph_.advance(*awaited);
  }

  if (ends_with_barrier) {
    const bool alone = stall.waits.size() == 1 && all_callers_are_blocked(engine_, stall);
    for (const Needs& needs : stall.waits) end_if_hopeless(engine_, finishers, needs, alone);
  }

  LauncherMonitor* monitor = process_.job.launcher().monitor();
  if (monitor == nullptr) return;
  if (monitor->take_report_request()) {
    // Whatever a stalled rank had sent before the report request is here by now.
    if (engine_.progress(PollDepth::thorough) || engine_.claim_all()) engine_.stir();
    HangReport hang_report = describe_stall(process_, stall);
    hang_report.still = !engine_.stirred() && reported_stall_ == stall.since && is_stalled(stall);
    if (!hang_report.still) reported_stall_ = {};
    monitor->make_hang_report(hang_report);
  } else if (!engine_.stirred() && is_stalled(stall)) {
    if (engine_.claim_all()) return engine_.stir();
    if (std::exchange(reported_stall_, stall.since) != stall.since) monitor->stalled();
  }
}

void Watch::hear(PeerId from, Signal signal) {
  switch (signal.kind) {
    case signals::inquiry:
      return finishers.hear_question(from);
    case signals::finished:
      return finishers.hear_answer(from);
    case signals::query:
      return wait_graph_.hear_query(from, signal);
    case signals::blocked:
      return wait_graph_.hear_answer(signal);
    default:
      fail(ErrorClass::intern, "process {} sent a signal of an unknown kind", from);
  }
}

}  // namespace weft
