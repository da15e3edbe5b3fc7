#include "core/p2p/direct_choice.hpp"

#include <algorithm>
#include <limits>

namespace weft {
namespace {

// Until the sender's pool has been used all round, a stream's time is that of page faults.
constexpr Count warming_bytes = 4 << 20;

// A cycle of messages starts with a trial of direct copies and ends with one of streams. The caches
// take a few direct copies to settle.
constexpr std::uint32_t messages_in_cycle = 256;
constexpr std::uint32_t direct_trials = 5;
constexpr std::uint32_t stream_trials = 2;

// One way, a stream has both processes copy every byte, and a direct copy has each copy half.
constexpr float share_of_work = 0.5F;

// After a direct read, the sender must win its buffer back from the reader's cache, which no timing
// here shows.
constexpr float exchange_handicap = 1.15F;

// A cost falls at once and rises slowly, which leaves out interruptions.
constexpr float steepest_rise = 1.1F;

constexpr float failed = std::numeric_limits<float>::infinity();

}  // namespace

bool DirectChoice::prefers_direct(Count bytes, Copier& in, Copier* out) {
  if (streamed_at_first_ < warming_bytes) {
    streamed_at_first_ += bytes;
  } else {
    Band& band = band_of(bytes);
    const std::uint32_t turn = band.messages++ % messages_in_cycle;
    if (turn < direct_trials) return true;
    if (turn < messages_in_cycle - stream_trials) {
      if (out == nullptr) return band.cost * share_of_work < in.cost();
      return band.cost != failed &&
             (band.peer_favours_direct || favours_direct_exchange(bytes, in, *out));
    }
  }
  in.time_again();
  if (out != nullptr) out->time_again();
  return false;
}

bool DirectChoice::favours_direct_exchange(Count bytes, const Copier& in, const Copier& out) {
  return band_of(bytes).cost * exchange_handicap < in.cost() + out.cost();
}

void DirectChoice::note_read(Count bytes, std::chrono::duration<float, std::nano> for_each_byte) {
  float& cost = band_of(bytes).cost;
  const float latest = for_each_byte.count();
  cost = cost == 0 ? latest : std::min(latest, cost * steepest_rise);
}

void DirectChoice::note_failure(Count bytes) { band_of(bytes).cost = failed; }

}  // namespace weft
