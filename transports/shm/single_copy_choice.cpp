#include "transports/shm/single_copy_choice.hpp"

#include <algorithm>
#include <limits>

namespace weft::shm {
namespace {

// Until the sender's pool has been used all round, a stream's time is that of page faults. Where
// ranks share cores, a stream uses only a few chunks.
Count warming_bytes(bool oversubscribed) { return oversubscribed ? 256 << 10 : 4 << 20; }

// A cycle of messages starts with a trial of direct copies and then one of streams, whose first
// times may have been those of page faults. The caches take a few direct copies to settle.
constexpr std::uint32_t messages_in_cycle = 256;
constexpr std::uint32_t direct_trials = 5;
constexpr std::uint32_t stream_trials = 2;

// A direct copy that is this many times slower than a stream will not settle into a win.
constexpr float worst_worth_settling = 3;
// Two ranks that exchange must choose alike, or one has the work of both. So each bears more in a
// trial.
constexpr float worst_worth_settling_together = 6;

// What the best of a few timed pieces does not show. In a short exchange, each side waits for the
// other's first pieces. Where ranks share cores, a stream also costs turns on the core, and its
// chunks leave the caches before their reader's turn comes.
float stream_handicap(Count bytes, CopyTraits traits, bool exchange) {
  if (bytes < longest_in_own_cache) return traits.oversubscribed || exchange ? 1.5F : 1;
  if (!traits.oversubscribed) return 1;
  if (bytes > longest_cached) return 1.1F;  // it comes from memory anyway
  // The times of vector stores depend on what other calls left in the caches, so only direct copies
  // that are plainly slow are given up for them.
  return traits.weak_string_move ? 5 : 1.5F;
}

// A cost falls at once and rises slowly, which leaves out interruptions.
constexpr float steepest_rise = 1.1F;

constexpr float failed = std::numeric_limits<float>::infinity();

}  // namespace

float SingleCopyChoice::slowdown(Count bytes, const Copier& in, const Copier* out) {
  const float direct = band_of(bytes).cost;
  if (direct == failed) return failed;
  // Until a stream has been timed, it gets the benefit of the doubt, and no more.
  if (in.cost() == 0) return 1;
  const float both_copies =
      in.cost() + (out != nullptr && out->cost() > 0 ? out->cost() : in.cost());
  return direct / (both_copies * stream_handicap(bytes, traits_, out != nullptr));
}

bool SingleCopyChoice::prefers_direct(Count bytes, Copier& in, Copier* out) {
  if (streamed_at_first_ < warming_bytes(traits_.oversubscribed)) {
    streamed_at_first_ += bytes;
  } else {
    Band& band = band_of(bytes);
    const std::uint32_t turn = band.messages++ % messages_in_cycle;
    if (turn == 0) return true;
    const float direct = slowdown(bytes, in, out);
    const bool together = out != nullptr && !traits_.oversubscribed;
    const float worst_tried = together ? worst_worth_settling_together : worst_worth_settling;
    if (turn < direct_trials && bytes <= longest_cached && direct < worst_tried) return true;
    if (turn < direct_trials || turn >= direct_trials + stream_trials) return direct < 1;
  }
  in.time_again();
  if (out != nullptr) out->time_again();
  return false;
}

void SingleCopyChoice::note_read(Count bytes,
                                 std::chrono::duration<float, std::nano> for_each_byte) {
  float& cost = band_of(bytes).cost;
  const float latest = for_each_byte.count();
  cost = cost == 0 ? latest : std::min(latest, cost * steepest_rise);
}

void SingleCopyChoice::note_failure(Count bytes) { band_of(bytes).cost = failed; }

}  // namespace weft::shm
