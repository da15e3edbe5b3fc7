#pragma once

#include "core/p2p/match/team.hpp"
#include "core/p2p/progress/engine.hpp"

namespace weft {

inline Header envelope_of(const Team& team, int destination, int tag, Count length) {
  return {.kind = message_kind,
          .length = static_cast<std::uint32_t>(length),
          .context = team.context_of(destination),
          .source = team.rank(),
          .tag = tag};
}

// Puts a standard send of at most `RingSender::longest` bytes straight into a ring. It never
// throws. If it returns false, nothing will be received.
[[gnu::always_inline]] inline bool try_send_short(const Team& team, int destination, int tag,
                                                  const std::byte* bytes, Count size) {
  Endpoint* endpoint = team.engine().known_channel(team.peer(destination));
  if (endpoint == nullptr || endpoint->ring_sender == nullptr || !endpoint->may_send(size) ||
      !endpoint->ring_sender->send_short(envelope_of(team, destination, tag, size), bytes, size))
      [[unlikely]] {
    return false;
  }
  endpoint->note_sent(size);
  return true;
}

}  // namespace weft
