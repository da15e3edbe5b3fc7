#include "transports/ofi/peer_monitor.hpp"

#include <algorithm>

#include "datatypes/text.hpp"

namespace weft::ofi {
namespace {

// Each takes two descriptors. Where there are more, they take turns.
constexpr std::size_t most_awaited = 32;
constexpr std::size_t most_possible = 8;
// Of the checks in one timeout, two go by before a peer counts as silent, and two after its loss.
constexpr int checks_unanswered = SilentPeers::checks_in_timeout - 4;
constexpr int most_lost_pings = 4;

}  // namespace

std::vector<PeerId> PeerMonitor::choose(const SilentPeers& silent) const {
  std::vector<PeerId> chosen;
  const auto take = [&](const std::vector<PeerId>& peers, std::size_t most) {
    // A turn is long enough for a ping to be sent and missed.
    const std::size_t first = rounds_ / 4 * most;
    for (std::size_t i = 0; i < std::min(peers.size(), most); ++i) {
      chosen.push_back(peers[(first + i) % peers.size()]);
    }
    for (const auto& [peer, watched] : watched_) {
      const bool is_suspect = watched.unanswered > 0 || watched.lost_pings > 0;
      if (is_suspect && std::ranges::count(peers, peer) > 0) chosen.push_back(peer);
    }
  };
  take(silent.awaited, most_awaited);
  take(silent.possible, most_possible);
  return chosen;
}

std::optional<PeerFailure> PeerMonitor::judge(PeerId peer, Watched& watched,
                                              Keepalive::Answer answer, bool idle) const {
  const Clock::time_point now = Clock::now();
  if (answer.host == Keepalive::Host::silent) {
    ++watched.unanswered;
  } else {
    watched.unanswered = 0;
    watched.answered = now;
  }
  if (answer.process == Keepalive::Process::ended)
    return PeerFailure{peer, true, "its process has ended"};

  // One question may have been put just before this process computed for long.
  const std::chrono::duration<double> silence = now - watched.answered;
  if (watched.unanswered > 1 &&
      silence * SilentPeers::checks_in_timeout >= timeout_ * checks_unanswered) {
    return PeerFailure{peer, false,
                       text("its host has not answered for {:.0f} s", silence.count())};
  }
  if (idle && answer.process == Keepalive::Process::idle &&
      ++watched.lost_pings > most_lost_pings) {
    return PeerFailure{peer, false, "it is in MPI and answers over TCP, but no ping comes back"};
  }
  return std::nullopt;
}

std::vector<PeerFailure> PeerMonitor::check(const SilentPeers& silent, Pinger& pinger,
                                            const TaggedLimits& limits) {
  if (silent.idle) listener_.report_idle();
  pinger.expire(SilentPeers::checks_in_timeout);
  const std::set<PeerId> echoes = pinger.take_echoes();

  std::vector<PeerFailure> failures;
  std::vector<PeerId> to_ping;
  for (auto& [peer, watched] : watched_) {
    Keepalive::Answer answer = watched.keepalive.answer();
    // The fabric may outlive the network that TCP uses.
    if (echoes.contains(peer)) {
      answer.host = Keepalive::Host::answers;
      watched.lost_pings = 0;
    }
    if (std::ranges::count(silent.awaited, peer) + std::ranges::count(silent.possible, peer) == 0) {
      continue;
    }
    if (auto failure = judge(peer, watched, answer, silent.idle)) {
      failures.push_back(std::move(*failure));
    } else if (answer.process == Keepalive::Process::idle ||
               (watched.unanswered > 0 && !limits.connects_to_receive)) {
      to_ping.push_back(peer);
    }
  }
  for (const PeerId peer : to_ping) pinger.ping(peer);

  const std::vector<PeerId> chosen = choose(silent);
  ++rounds_;
  std::erase_if(watched_, [&](auto& each) { return std::ranges::count(chosen, each.first) == 0; });
  for (const PeerId peer : chosen) {
    if (watched_.contains(peer)) continue;
    if (const auto ports = ports_of_(peer)) watched_.emplace(peer, Watched{{*ports, timeout_}});
  }
  for (auto& [peer, watched] : watched_) watched.keepalive.ask();
  return failures;
}

}  // namespace weft::ofi
