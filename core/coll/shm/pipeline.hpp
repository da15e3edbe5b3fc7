#pragma once

#include <algorithm>

#include "core/coll/shm/shm_team.hpp"

namespace weft::coll::shm {

// A part of a long sequence of bytes, or of a vector's items. It may be empty.
struct Chunk {
  // The part with this number, where each but the last has `each`.
  static Chunk numbered(Count number, Count each, Count total) {
    if (number < 0) return {};
    const Count first = std::min(number * each, total);
    return {first, std::min(each, total - first)};
  }
  // The share of one of several ranks, counted from the start of the chunk, in whole units.
  Chunk share(int position, int ranks, Count unit) const {
    const Count units = (length + unit - 1) / unit;
    const auto start = [&](int each) { return std::min(units * each / ranks * unit, length); };
    return {start(position), start(position + 1) - start(position)};
  }
  Chunk overlap(const Chunk& other) const {
    const Count start = std::max(first, other.first);
    return {start,
            std::max<Count>(std::min(first + length, other.first + other.length) - start, 0)};
  }

  Count first = 0;
  Count length = 0;
};

// A smaller share would not be worth its first cache miss.
inline constexpr Count share_bytes = 512;

// Long data that passes through the windows, one chunk in each round.
struct Pipeline {
  // Ranks that share cores should do much in a turn. Otherwise the first chunk should come soon.
  static Count chunk_for(const ShmTeam& shm, Count total) {
    if (shm.layout().oversubscribed()) return Layout::window_bytes;
    return std::clamp(total / 8 / line_size * line_size, shortest_relayed, Layout::window_bytes);
  }
  static constexpr Count shortest_relayed = 32 << 10;

  // In each round, `produce(round)` does this rank's part, after which the coming window holds the
  // chunk of `lead` rounds before. `consume(chunk, bytes)` gets each chunk, with the offset in the
  // shared memory where it lies. Returns false, with nothing consumed, if the signatures differ.
  template <class Produce, class Consume>
  bool run(ShmTeam& shm, std::uint64_t signature, const Produce& produce,
           const Consume& consume) const {
    const Layout& layout = shm.layout();
    const bool relayed = for_all && shm.relay() && total >= shortest_relayed;
    const Count lag = lead + (relayed ? 1 : 0);
    const Count rounds = std::max<Count>((total + each - 1) / each, 1) + lag;
    for (Count round = 0; round < rounds; ++round) {
      const Chunk ready = Chunk::numbered(round - lag, each, total);
      produce(round);
      if (relayed) relay(shm, ready);
      if (round > 0) {
        shm.barrier();
      } else if (!shm.meet(signature)) {
        return false;
      }
      if (ready.length == 0) continue;
      consume(ready,
              relayed ? layout.relay(shm.relay()->number, shm.past()) : layout.window(shm.past()));
    }
    return true;
  }

  // So a chunk crosses to each NUMA node once, and not once for each of its caches.
  static void relay(const ShmTeam& shm, const Chunk& chunk) {
    const auto& [number, ranks, position] = *shm.relay();
    const auto [first, length] = chunk.share(position, ranks, share_bytes);
    copy_bytes(shm.region().write(shm.layout().relay(number, shm.coming()) + first, length),
               shm.region().read(shm.layout().window(shm.past()) + first, length),
               static_cast<std::size_t>(length));
  }

  Count total;
  Count each;  // in a chunk
  int lead = 0;
  bool for_all = true;  // whether every rank reads the chunks
};

}  // namespace weft::coll::shm
