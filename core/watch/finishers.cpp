#include "core/watch/finishers.hpp"

#include "core/p2p/progress/engine.hpp"

namespace weft {

const Finishers::State* Finishers::find(PeerId peer) const {
  const auto known = states_.find(peer);
  return known != states_.end() ? &known->second : nullptr;
}

void Finishers::ask(PeerId peer) {
  if (states_.emplace(peer, State::asked).second) engine_.signal(peer, {signals::inquiry});
}

void Finishers::announce() {
  announced_ = true;
  for (const PeerId asker : std::exchange(askers_, {})) engine_.signal(asker, {signals::finished});
}

void Finishers::hear_question(PeerId from) {
  if (announced_) return engine_.signal(from, {signals::finished});
  askers_.push_back(from);
}

}  // namespace weft
