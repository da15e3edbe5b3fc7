#include "core/watch/wait_graph.hpp"

#include <algorithm>

#include "core/p2p/progress/engine.hpp"

namespace weft {

bool WaitGraph::needs_own_search() const {
  if (!engine_.needs_more_budget()) return false;
  const auto own = searches_.find(engine_.config().self);
  return own == searches_.end() || own->second.wait != engine_.ended_waits() ||
         Clock::now() >= next_search_;
}

bool WaitGraph::is_due() const {
  return needs_own_search() ||
         std::ranges::any_of(searches_, [](const auto& each) { return !each.second.passed_on; });
}

void WaitGraph::advance(std::span<const PeerId> awaited) {
  const std::uint32_t wait = engine_.ended_waits();
  if (needs_own_search()) {
    Search& own = searches_[engine_.config().self];
    const bool again = own.wait == wait && own.unanswered > 0;
    between_searches_ = again ? 2 * between_searches_ : std::chrono::seconds(1);
    next_search_ = Clock::now() + between_searches_;
    own = {.number = own.number + 1};
  }
  for (auto& [origin, search] : searches_) {
    if (std::exchange(search.passed_on, true)) continue;
    search.wait = wait;
    search.unanswered = awaited.size();
    for (const PeerId peer : awaited) {
      engine_.signal(peer, {signals::query, origin, search.number});
    }
    if (awaited.empty()) conclude(origin, search);
  }
}

void WaitGraph::hear_query(PeerId from, Signal query) {
  Search& search = searches_[query.origin];
  if (query.number > search.number) {
    search = {.number = query.number, .asker = from};
  } else if (query.number == search.number) {
    // The first asker's answer speaks for this process.
    engine_.signal(from, {signals::blocked, query.origin, query.number});
  }
}

void WaitGraph::hear_answer(Signal answer) {
  const auto found = searches_.find(answer.origin);
  if (found == searches_.end()) return;
  Search& search = found->second;
  if (search.number == answer.number && search.wait == engine_.ended_waits() &&
      --search.unanswered == 0) {
    conclude(answer.origin, search);
  }
}

void WaitGraph::conclude(PeerId origin, const Search& search) {
  if (origin != engine_.config().self) {
    return engine_.signal(search.asker, {signals::blocked, origin, search.number});
  }
  engine_.double_budget();
  next_search_ = {};
}

}  // namespace weft
