#pragma once

#include "core/p2p/engine.hpp"
#include "core/p2p/team.hpp"

namespace weft {

inline Header envelope_of(const Team& team, int destination, int tag, Count length) {
  return {.kind = message_kind,
          .length = static_cast<std::uint32_t>(length),
          .context = team.context_of(destination),
          .source = team.rank(),
          .tag = tag};
}

// Puts a standard send of at most `Chute::longest` bytes straight into a ring. It never throws. If
// it returns false, nothing will be received.
[[gnu::always_inline]] inline bool try_send_short(const Team& team, int destination, int tag,
                                                  const std::byte* bytes, Count size) {
  Channel* channel = team.engine().known_channel(team.peer(destination));
  if (channel == nullptr || channel->chute == nullptr || !channel->may_send(size) ||
      !channel->chute->send_short(envelope_of(team, destination, tag, size), bytes, size))
      [[unlikely]] {
    return false;
  }
  channel->note_sent(size);
  return true;
}

}  // namespace weft
