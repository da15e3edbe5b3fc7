#pragma once

#include "core/p2p/protocol/tagged/tagged_matcher.hpp"

namespace weft::tagged {

// A provider may never fail what it has for a peer that is gone. So now and then the transport is
// asked about the peers that are waited for and silent, and those that have failed are lost.
class Liveness {
 public:
  Liveness(Fabric& fabric, const Sender& sender, const TaggedMatcher& matcher)
      : fabric_(fabric), sender_(sender), matcher_(matcher) {}

  void note_poll(PollDepth depth, bool before_sleep) {
    if (++polls_ % polls_per_clock_reading == 0 || depth == PollDepth::thorough) [[unlikely]]
      check_if_due(before_sleep);
  }

 private:
  static constexpr unsigned polls_per_clock_reading = 1024;

  void check_if_due(bool before_sleep);
  SilentPeers find_silent(bool attentive, Clock::time_point now);
  void check_lost(TaggedEndpoint& peer) const;

  Fabric& fabric_;
  const Sender& sender_;
  const TaggedMatcher& matcher_;
  Clock::time_point due_;
  // The bytes of the sends and RMA in the transport, and when that number last changed.
  Count unsent_ = 0;
  Clock::time_point unsent_since_;
  // Since the last check.
  std::uint64_t polls_ = 0;
  bool has_slept_ = false;
};

}  // namespace weft::tagged
