#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace weft {

// A bit for each line of a ring. It stores whole words: a load that follows memset's masked store
// waits for all earlier stores, and those are on their way to another core.
class LineMarks {
 public:
  explicit LineMarks(std::size_t lines) : words_(lines / 64 + 1) {}

  void mark(std::uint32_t first, std::uint32_t end) {
    for (; first < end; first = (first | 63) + 1) {
      const std::uint32_t count = std::min(end - first, 64U);
      words_[first / 64] |= ~std::uint64_t{0} >> (64 - count) << first % 64;
    }
  }

  // Returns whether it was marked.
  bool unmark(std::uint32_t line) {
    const std::uint64_t bit = words_[line / 64] & std::uint64_t{1} << line % 64;
    words_[line / 64] ^= bit;
    return bit != 0;
  }

  // `end` if there is none before it.
  std::uint32_t first_marked(std::uint32_t first, std::uint32_t end) const {
    for (; first < end; first = (first | 63) + 1) {
      if (const std::uint64_t rest = words_[first / 64] >> first % 64) {
        return std::min(first + static_cast<std::uint32_t>(std::countr_zero(rest)), end);
      }
    }
    return end;
  }

 private:
  std::vector<std::uint64_t> words_;
};

}  // namespace weft
