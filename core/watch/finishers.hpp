#pragma once

#include <unordered_map>
#include <vector>

#include "core/watch/signals.hpp"

namespace weft {

class Engine;

// Which peers will send no more messages, because they are in MPI_Finalize. Only a process that
// asks is told, so that ending a job makes no connections. The word travels behind the messages.
class Finishers {
 public:
  enum class State : bool { asked, finished };

  explicit Finishers(Engine& engine) : engine_(engine) {}

  // Null for a peer that has not been asked.
  const State* find(PeerId peer) const;
  void ask(PeerId peer);

  // Tells those who have asked, and those who ask until `fall_silent`, that this process has
  // finished. All its messages must have left.
  void announce();
  // After Finalize's barrier nobody waits, and an asker may have exited.
  void fall_silent() { announced_ = false; }

  void hear_question(PeerId from);
  void hear_answer(PeerId from) { states_[from] = State::finished; }

 private:
  Engine& engine_;
  std::unordered_map<PeerId, State> states_;
  std::vector<PeerId> askers_;
  bool announced_ = false;
};

}  // namespace weft
