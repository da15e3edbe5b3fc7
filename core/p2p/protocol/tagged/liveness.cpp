#include "core/p2p/protocol/tagged/liveness.hpp"

namespace weft::tagged {
namespace {

// A ping may wait behind other sends, which are given time for so many bytes in a second. A fabric
// that drops packets sends a long message again and again, and may still get it through.
constexpr Count slowest_rate = 16 << 10;

}  // namespace

void Liveness::check_if_due(bool before_sleep) {
  const EngineConfig& config = fabric_.endpoints.config;
  has_slept_ |= before_sleep;
  const Clock::time_point now = config.now();
  if (now < due_) return;
  due_ = now + Clock::duration(config.peer_timeout) / SilentPeers::checks_in_timeout;
  // A process that tests now and then may be far behind with what its provider has for it.
  const bool attentive = has_slept_ || polls_ >= polls_per_clock_reading;
  has_slept_ = false;
  polls_ = 0;
  for (const PeerFailure& failure : fabric_.transport->check_peers(find_silent(attentive, now))) {
    if (failure.has_exited && !fabric_.endpoints.peers_stay) continue;
    fabric_.fail(fabric_.endpoint(failure.peer), failure.cause);
  }
}

SilentPeers Liveness::find_silent(bool attentive, Clock::time_point now) {
  SilentPeers silent;
  Count unsent = fabric_.bytes_in_rma();
  for (TaggedEndpoint* peer : fabric_.peers) {
    if (peer->loss != nullptr) {
      if (attentive) check_lost(*peer);
      continue;
    }
    unsent += Sender::bytes_in_transport(*peer);
    const std::uint64_t heard = peer->received + peer->receipts_seen;
    if (std::exchange(peer->heard, heard) != heard) continue;
    if (peer->open_receives > 0 || Sender::has_messages(*peer)) {
      silent.awaited.push_back(peer->peer);
    } else if (matcher_.wants_claims()) {
      silent.possible.push_back(peer->peer);
    }
  }
  if (std::exchange(unsent_, unsent) != unsent) unsent_since_ = now;
  silent.idle = attentive && sender_.counts().in_transport < fabric_.limits.sends / 2 &&
                now - unsent_since_ >= std::chrono::seconds(unsent / slowest_rate);
  return silent;
}

// A receive whose message has begun to arrive cannot be cancelled. If it ended all the same, the
// rest could still be written into a buffer that the program has put to other use.
void Liveness::check_lost(TaggedEndpoint& peer) const {
  if (peer.open_receives == 0 || ++peer.checks_since_loss < 2) return;
  fail(ErrorClass::proc_aborted, "{}, and the provider does not give up a receive from it",
       peer.loss->what());
}

}  // namespace weft::tagged
