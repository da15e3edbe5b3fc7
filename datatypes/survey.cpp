#include "datatypes/survey.hpp"

#include <cstdint>
#include <cstring>

#include "datatypes/numbers.hpp"

namespace weft {
namespace {

#ifdef __x86_64__
template <class Loop>
[[gnu::target("avx2"), gnu::noinline]] auto with_avx2(Loop loop) {
  return loop();
}
#endif

// Runs a loop, which is always inlined, with wide vectors if the CPU has them.
template <class Loop>
auto vectorised([[maybe_unused]] std::size_t items, Loop loop) {
#ifdef __x86_64__
  if (items >= 16 && __builtin_cpu_supports("avx2")) return with_avx2(loop);
#endif
  return loop();
}

template <bool Alike>
Survey survey_blocks(std::span<const Count> displacements, const Count* lengths, Count scale) {
  using Wrapping = std::uint64_t;
  const Count* const places = displacements.data();
  const std::size_t last = displacements.size() - 1;
  return vectorised(
      last, [=]() __attribute__((always_inline)) {
        const Wrapping stride = Wrapping(places[1]) - Wrapping(places[0]);
        Count lowest = places[last];
        Count highest = lowest;
        Count shortest = lengths[Alike ? 0 : last];
        Count longest = shortest;
        Wrapping copies = shortest;
        const Wrapping width = copies * Wrapping(scale);
        auto last_end = static_cast<Count>(Wrapping(lowest) + width);
        Count joints = 0;
        Wrapping uneven = 0;
#pragma omp simd reduction(min : lowest, shortest) reduction(max : highest, longest, last_end) \
    reduction(+ : copies, joints) reduction(| : uneven)
        for (std::size_t i = 0; i < last; ++i) {
          const Count place = places[i];
          const Wrapping step = Wrapping(places[i + 1]) - Wrapping(place);
          lowest = place < lowest ? place : lowest;
          highest = place > highest ? place : highest;
          uneven |= step ^ stride;
          if constexpr (Alike) {
            joints += step == width ? 1 : 0;
          } else {
            const Count length = lengths[i];
            const Wrapping own_width = Wrapping(length) * Wrapping(scale);
            const auto end = static_cast<Count>(Wrapping(place) + own_width);
            last_end = end > last_end ? end : last_end;
            shortest = length < shortest ? length : shortest;
            longest = length > longest ? length : longest;
            copies += Wrapping(length);
            joints += step == own_width ? 1 : 0;
          }
        }
        if constexpr (Alike) {
          last_end = static_cast<Count>(Wrapping(highest) + width);
          copies *= last + 1;
        }
        return Survey{lowest, highest,    last_end, shortest, longest, static_cast<Count>(copies),
                      joints, uneven == 0};
      });
}

}  // namespace

void Numbers::copy_to(Count* out) const {
  if (size_ == 0) return;
  if (!narrow_) {
    std::memcpy(out, first_, size_ * sizeof(Count));
    return;
  }
  const int* const in = static_cast<const int*>(first_);
  const std::size_t size = size_;
  vectorised(
      size, [=]() __attribute__((always_inline)) {
#pragma omp simd
        for (std::size_t i = 0; i < size; ++i) out[i] = in[i];
      });
}

Survey survey(std::span<const Count> displacements, std::span<const Count> lengths, Count scale) {
  // Many programs give one length again and again.
  const bool alike =
      std::memcmp(lengths.data(), lengths.data() + 1, (lengths.size() - 1) * sizeof(Count)) == 0;
  return (alike ? survey_blocks<true> : survey_blocks<false>)(displacements, lengths.data(), scale);
}

}  // namespace weft
