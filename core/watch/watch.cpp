#include "core/watch/watch.hpp"

#include <algorithm>
#include <filesystem>

#include "core/comm/world.hpp"
#include "core/p2p/engine.hpp"
#include "core/p2p/progress_thread.hpp"
#include "core/runtime/guests.hpp"
#include "core/watch/hopeless.hpp"
#include "core/watch/testimony.hpp"

namespace weft {
namespace {

// Safety does not rest on this. It leaves time for a hopeless call to fail first.
constexpr std::chrono::milliseconds lull_before_stall{1500};

// Whether no thread but those that are blocked could call MPI now. No if /proc cannot tell.
bool all_callers_are_blocked(const Lull& lull) {
  if (!Watch::threaded) return true;
  std::error_code failure;
  const auto threads =
      std::distance(std::filesystem::directory_iterator("/proc/self/task", failure),
                    std::filesystem::directory_iterator());
  return threads == std::ssize(lull.waits) + (ProgressThread::is_running() ? 1 : 0);
}

}  // namespace

bool Watch::is_stalled(const Lull& lull) const {
  return Clock::now() - lull.since >= lull_before_stall && process_job->guests().empty() &&
         std::ranges::none_of(lull.waits, &Needs::may_end_unaided) && !engine_.has_work() &&
         !engine_.inbox().has_starving_senders() && engine_.drained() &&
         all_callers_are_blocked(lull);
}

void Watch::operator()(const Lull& lull) {
  // Only the world's barrier keeps a peer that has finished from exiting.
  if (world_initialized() && !world_finalized()) {
    const bool alone = lull.waits.size() == 1 && all_callers_are_blocked(lull);
    for (const Needs& needs : lull.waits) end_if_hopeless(engine_, needs, alone);
    if (engine_.waiting().stirred()) return;
  }

  Overseer* overseer = process_job->launcher().overseer();
  if (overseer == nullptr) return;
  if (overseer->take_summons()) {
    // Whatever a stalled rank had sent before the summons is here by now.
    const bool moved = engine_.progress(Look::thorough);
    if (moved) engine_.waiting().stir();
    Testimony testimony = describe_lull(engine_, lull);
    testimony.still = !moved && stalled_lull_ == lull.since && is_stalled(lull);
    if (!testimony.still) stalled_lull_ = {};
    overseer->testify(testimony);
  } else if (stalled_lull_ != lull.since && is_stalled(lull)) {
    stalled_lull_ = lull.since;
    overseer->stalled();
  }
}

}  // namespace weft
