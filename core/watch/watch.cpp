#include "core/watch/watch.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/comm/world.hpp"
#include "core/p2p/progress/engine.hpp"
#include "core/p2p/progress/progress_thread.hpp"
#include "core/p2p/protocol/tagged/tagged_protocol.hpp"
#include "core/runtime/guests.hpp"
#include "core/watch/hopeless.hpp"
#include "core/watch/pending.hpp"
#include "core/watch/testimony.hpp"

namespace weft {
namespace {

// Safety does not rest on this. It leaves time for a hopeless call to fail first.
constexpr std::chrono::milliseconds lull_before_stall{1500};

// Whether no thread but those that are blocked could call MPI now. No if /proc cannot tell.
bool all_callers_are_blocked(const Stall& stall) {
  if (!engine_lock::threaded) return true;
  std::error_code failure;
  const std::string own = std::to_string(ProgressThread::id());
  return std::ssize(stall.waits) ==
         std::ranges::count_if(std::filesystem::directory_iterator("/proc/self/task", failure),
                               [&](const auto& thread) { return thread.path().filename() != own; });
}

// The other ranks of this job that could end one of the waits. Empty if something else could.
std::optional<std::vector<PeerId>> awaited_peers(Engine& engine, const Stall& stall) {
  if (!all_callers_are_blocked(stall)) return std::nullopt;
  std::set<PeerId> peers;
  for (const Needs& needs : stall.waits) {
    if (needs.may_end_unaided) return std::nullopt;
    for (const std::optional<Pending>& pending : pending_of(engine, needs)) {
      if (!pending) continue;
      for (const PeerId peer : pending->peers()) {
        // A process of another job cannot be asked.
        if (process_job->is_guest(peer)) {
          if (engine.endpoint(peer).starved.empty()) return std::nullopt;
        } else if (peer != process_job->self()) {
          peers.insert(peer);
        }
      }
    }
  }
  return std::vector(peers.begin(), peers.end());
}

// What a provider holds unmatched has to be claimed before it counts as having arrived.
bool claims_anything(Engine& engine) {
  return engine.offload() != nullptr && engine.offload()->inbox().sweep(PollDepth::thorough);
}

}  // namespace

bool Watch::is_stalled(const Stall& stall) const {
  return Clock::now() - stall.since >= lull_before_stall && process_job->guests().empty() &&
         std::ranges::none_of(stall.waits, &Needs::may_end_unaided) && !engine_.has_work() &&
         !engine_.has_starving_senders() && engine_.drained() && all_callers_are_blocked(stall);
}

void Watch::operator()(const Stall& stall) {
  // The progress thread may be in the middle of a task, such as a write to a file.
  const bool at_work = engine_.waiting().has_stand_in();
  if (at_work) engine_.waiting().stir();
  if (!at_work && engine_.wait_graph().is_due()) {
    if (const auto awaited = awaited_peers(engine_, stall)) engine_.wait_graph().advance(*awaited);
  }

  // Only the world's barrier keeps a peer that has finished from exiting.
  if (world_initialized() && !world_finalized()) {
    const bool alone = stall.waits.size() == 1 && all_callers_are_blocked(stall);
    for (const Needs& needs : stall.waits) end_if_hopeless(engine_, needs, alone);
  }

  Overseer* overseer = process_job->launcher().overseer();
  if (overseer == nullptr) return;
  if (overseer->take_summons()) {
    // Whatever a stalled rank had sent before the summons is here by now.
    if (engine_.progress(PollDepth::thorough) || claims_anything(engine_)) engine_.waiting().stir();
    Testimony testimony = describe_lull(engine_, stall);
    testimony.still =
        !engine_.waiting().stirred() && stalled_lull_ == stall.since && is_stalled(stall);
    if (!testimony.still) stalled_lull_ = {};
    overseer->testify(testimony);
  } else if (!engine_.waiting().stirred() && is_stalled(stall)) {
    if (claims_anything(engine_)) return engine_.waiting().stir();
    if (std::exchange(stalled_lull_, stall.since) != stall.since) overseer->stalled();
  }
}

}  // namespace weft
