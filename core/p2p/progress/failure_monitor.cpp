#include "core/p2p/progress/failure_monitor.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/p2p/match/context.hpp"

namespace weft {

bool FailureMonitor::has_heard_of(PeerId peer) const {
  return std::ranges::count(departures_, peer, &FailureDetector::Departure::peer) > 0;
}

bool FailureMonitor::poll(PollDepth /*depth*/) {
  if (!detector_->has_news() && !is_closure_due()) [[likely]]
    return false;
  std::ranges::move(detector_->take_news(), std::back_inserter(departures_));
  schedule();
  return true;
}

void FailureMonitor::run() {
  for (const auto& [peer, orderly, cause] : std::exchange(departures_, {}))
    loop_.lose_after_arrivals(peer, cause, orderly);
  if (!is_closure_due()) return;
  closure_due_.reset();
  // A receive that ends may hold the last reference to its context.
  const std::vector<Context*> open = loop_.contexts.all();
  for (const Ref<Context>& context : std::vector<Ref<Context>>(open.begin(), open.end()))
    context->close_if_failed();
}

void FailureMonitor::note_loss(PeerId peer, const Loss& loss) {
  if (loss.orderly) return;
  detector_->accuse(peer);
  if (!closure_due_) closure_due_ = loop_.config.now() + time_to_finish_collectives;
  loop_.has_new_work = true;
}

}  // namespace weft
