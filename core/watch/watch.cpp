#include "core/watch/watch.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/base/words.hpp"
#include "core/runtime/external_peers.hpp"
#include "core/watch/hopeless.hpp"
#include "core/watch/pending.hpp"

namespace weft {
namespace {

// The other ranks of this job that could end one of the waits. Empty if something else could.
std::optional<std::vector<PeerId>> awaited_peers(Engine& engine, const Stall& stall) {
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
        } else if (peer != job.self() && engine.loss_of(peer) == nullptr) {
          peers.insert(peer);
        }
      }
    }
  }
  return std::vector(peers.begin(), peers.end());
}

}  // namespace

std::vector<pid_t> threads_of_process() {
  std::vector<pid_t> threads;
  std::error_code failure;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/task", failure))
    threads.push_back(
        static_cast<pid_t>(parse_integer(entry.path().filename().native()).value_or(0)));
  return threads;
}

void Watch::start(bool began_with_one_thread) {
  hang_monitor_.greet_neighbours();
  if (!began_with_one_thread) return;
  library_threads_ = threads_of_process();
  std::erase(library_threads_, gettid());
}

bool Watch::all_callers_are_blocked(const Stall& stall) const {
  if (process_.accesses_to_files > 0) return false;
  const auto may_call = [&](pid_t thread) {
    return thread != engine_.progress_thread_id() &&
           std::ranges::count(library_threads_, thread) == 0;
  };
  return !engine_.lock().threaded() ||
         std::ssize(stall.waits) == std::ranges::count_if(threads_of_process(), may_call);
}

void Watch::inspect(const Stall& stall) {
  if (StallObserver* observer = hang_monitor_.observer)
    observer->inspect(stall, awaited_peers(engine_, stall).value_or(std::vector<PeerId>()));

  const bool all_blocked = all_callers_are_blocked(stall);
  if (!engine_.stirred() && all_blocked && wait_graph_.is_due()) {
    if (const auto awaited = awaited_peers(engine_, stall)) wait_graph_.advance(*awaited);
  }

  if (ends_with_barrier) {
    const bool alone = stall.waits.size() == 1 && all_blocked;
    for (const Needs& needs : stall.waits) end_if_hopeless(engine_, finishers, needs, alone);
  }

  hang_monitor_.inspect(stall, !engine_.stirred() && all_blocked &&
                                   process_.job.external_peers().empty() &&
                                   std::ranges::none_of(stall.waits, &Needs::may_end_unaided));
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
      if (signal.is_counted() || signal.kind > signals::collector_wanted)
        fail(ErrorClass::intern, "process {} sent a signal of an unknown kind", from);
      has_news |= hang_monitor_.hear(from, signal);
  }
}

}  // namespace weft
