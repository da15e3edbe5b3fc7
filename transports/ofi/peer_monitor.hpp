#pragma once

#include <functional>
#include <map>

#include "transports/ofi/keepalive.hpp"
#include "transports/ofi/pinger.hpp"

namespace weft::ofi {

// Finds out why peers on other hosts are silent. A peer has failed if its process has ended, if its
// host does not answer, or if it is idle in MPI and yet no ping gets to it and back.
class PeerMonitor {
 public:
  // Empty for a peer that is not to be asked about.
  using Ports = std::function<std::optional<KeepalivePorts>(PeerId)>;

  PeerMonitor(KeepaliveListener listener, Ports ports_of, std::chrono::seconds timeout)
      : listener_(std::move(listener)), ports_of_(std::move(ports_of)), timeout_(timeout) {}

  // As TaggedTransport::check_peers.
  std::vector<PeerFailure> check(const SilentPeers& silent, Pinger& pinger,
                                 const TaggedLimits& limits);

 private:
  using Clock = std::chrono::steady_clock;

  struct Watched {
    Keepalive keepalive;
    int unanswered = 0;  // questions to its host, in a row
    Clock::time_point answered = Clock::now();
    int lost_pings = 0;
  };

  std::vector<PeerId> choose(const SilentPeers& silent) const;
  std::optional<PeerFailure> judge(PeerId peer, Watched& watched, Keepalive::Answer answer,
                                   bool idle) const;

  KeepaliveListener listener_;
  Ports ports_of_;
  std::chrono::seconds timeout_;
  std::map<PeerId, Watched> watched_;
  std::size_t rounds_ = 0;
};

}  // namespace weft::ofi
