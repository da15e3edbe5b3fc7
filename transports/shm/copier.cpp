#include "transports/shm/copier.hpp"

#include <algorithm>
#include <chrono>

namespace weft::shm {
namespace {

// Each cycle of copies starts with a few timed ones of each kind, the chosen kind first.
constexpr std::uint32_t copies_in_cycle = 384;
constexpr std::uint32_t timed_copies = 3;
// The reader of a streamed piece waits for memory before its prefetcher helps, which counts for
// much in a short piece.
constexpr std::chrono::duration<float, std::nano> first_fetch{150};

void copy_with(Stores stores, std::byte* to, const Data& data, Count offset, Count size) {
  if (data.layout == nullptr) {
    return long_copy(to, data.base + offset, static_cast<std::size_t>(size), stores);
  }
  if (stores == Stores::vector) return data.read(offset, to, size);
  alignas(64) std::array<std::byte, 8192> staged;
  for (Count done = 0; done < size; done += std::ssize(staged)) {
    const Count part = std::min(size - done, std::ssize(staged));
    data.read(offset + done, staged.data(), part);
    long_copy(to + done, staged.data(), static_cast<std::size_t>(part), stores);
  }
}

}  // namespace

void Copier::copy_long(std::byte* to, const Data& data, Count offset, Count size) {
  const std::uint32_t kinds = streaming_handicap_ > 0 ? 3 : 2;
  const std::uint32_t turn = copies_++ % copies_in_cycle;
  if (turn >= kinds * timed_copies) return copy_with(chosen_, to, data, offset, size);

  const std::uint32_t kind = (static_cast<std::uint32_t>(chosen_) + turn / timed_copies) % kinds;
  const auto stores = static_cast<Stores>(kind);
  const auto start = std::chrono::steady_clock::now();
  copy_with(stores, to, data, offset, size);
  const std::chrono::duration<float, std::nano> time = std::chrono::steady_clock::now() - start;
  // Packing takes as long with any stores, and its pass through `staged` is handicap enough.
  const float handicap = data.layout == nullptr ? streaming_handicap_ : 1;
  const auto charge = stores == Stores::streaming ? (time + first_fetch) * handicap : time;
  const float cost = charge.count() / static_cast<float>(size);
  // The least of the samples leaves out interruptions.
  cost_[kind] = turn % timed_copies == 0 ? cost : std::min(cost_[kind], cost);
  if (turn + 1 == kinds * timed_copies) {
    auto weighed = cost_;
    // With gaps, the usual winner packs straight into place.
    weighed[static_cast<std::size_t>(Stores::library)] *=
        data.layout == nullptr ? string_handicap_ : std::max(string_handicap_, 1.0F);
    chosen_ = static_cast<Stores>(std::min_element(weighed.begin(), weighed.begin() + kinds) -
                                  weighed.begin());
  }
}

}  // namespace weft::shm
