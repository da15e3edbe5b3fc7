#pragma once

#include <chrono>
#include <map>
#include <span>

#include "core/watch/signals.hpp"

namespace weft {

class Engine;

// Finds out whether a wait can end only if this process buffers more of its senders' messages.
//
// It is Chandy, Misra and Haas's search of the wait-for graph: a blocked process passes a query on
// to all that it waits for, and answers once they all have. One that computes never answers. A
// wrong result costs only memory or time.
class WaitGraph {
 public:
  explicit WaitGraph(Engine& engine) : engine_(engine) {}

  // Whether `advance` has something to do.
  bool is_due() const;
  // For a process that has been blocked for a while, and that any of `awaited` could wake.
  void advance(std::span<const PeerId> awaited);

  void hear_query(PeerId from, Signal query);
  void hear_answer(Signal answer);

 private:
  struct Search {
    std::uint32_t number = 0;
    PeerId asker = 0;
    bool passed_on = false;
    std::size_t unanswered = 0;
    std::uint32_t wait = 0;  // that this process was in when it passed the query on
  };

  bool needs_own_search() const;
  void conclude(PeerId origin, const Search& search);

  Engine& engine_;
  std::map<PeerId, Search> searches_;  // the latest of each origin
  // A search dies where a wait ends, so one that has no answer is made again, ever more rarely.
  Clock::time_point next_search_;
  Clock::duration between_searches_{};
};

}  // namespace weft
