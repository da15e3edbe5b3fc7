#include "core/p2p/finishers.hpp"

#include "core/p2p/engine.hpp"
#include "core/p2p/offload.hpp"
#include "core/p2p/waiting.hpp"

namespace weft {

const Finishers::State* Finishers::find(PeerId peer) const {
  const auto known = states_.find(peer);
  return known != states_.end() ? &known->second : nullptr;
}

void Finishers::ask(PeerId peer) {
  if (states_.emplace(peer, State::asked).second) tell(peer, State::asked);
}

void Finishers::announce() {
  announced_ = true;
  for (const PeerId asker : std::exchange(askers_, {})) tell(asker, State::finished);
}

void Finishers::hear_question(PeerId from) {
  if (announced_) return tell(from, State::finished);
  askers_.push_back(from);
}

void Finishers::tell(PeerId peer, State word) {
  engine_.waiting().stir();
  const bool question = word == State::asked;
  if (Offload* offload = engine_.offload(); offload != nullptr && offload->carries(peer)) {
    return offload->outbox().notify(
        offload->peer(peer), {.kind = question ? Notice::Kind::inquiry : Notice::Kind::finished});
  }
  engine_.outbox().send_control(engine_.channel(peer),
                                header_of(question ? Packet::inquiry : Packet::finished), {});
}

}  // namespace weft
