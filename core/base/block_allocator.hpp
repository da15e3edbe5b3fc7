#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <new>
#include <utility>

namespace weft {

// Keeps freed blocks for reuse, so that steady traffic allocates nothing, and a burst does not
// fault in again the pages that malloc gave back after the last one. The engine lock guards it.
class BlockAllocator {
 public:
#ifdef WEFT_NO_POOLS
  static constexpr std::size_t most_spare = 0;  // so that a sanitizer sees a use after free
#else
  static constexpr std::size_t most_spare = 8 << 20;
#endif

  [[gnu::always_inline]] void* take(std::size_t size) {
    const std::size_t whole = rounded(size);
    if (whole > largest_kept || spares_of(whole) == nullptr) [[unlikely]]
      return allocate(whole);
    spare_bytes_ -= whole;
    return std::exchange(spares_of(whole), spares_of(whole)->next);
  }

  [[gnu::always_inline]] void give_back(void* block, std::size_t size) {
    const std::size_t whole = rounded(size);
    if (whole > largest_kept || spare_bytes_ + whole > most_spare) [[unlikely]]
      return release(block, whole);
    spare_bytes_ += whole;
    spares_of(whole) = new (block) Spare{spares_of(whole)};
  }

  std::size_t spare_bytes() const { return spare_bytes_; }

 private:
  struct Spare {
    Spare* next;
  };

  // Small blocks are whole steps, and larger ones a power of two.
  static constexpr std::size_t step = 64;
  static constexpr std::size_t largest_small = 1024;
  static constexpr std::size_t largest_kept = 1 << 20;
  static constexpr std::size_t small_sizes = largest_small / step + 1;

  static constexpr std::size_t rounded(std::size_t size) {
    if (size <= largest_small) return size <= step ? step : (size + step - 1) / step * step;
    return size <= largest_kept ? std::bit_ceil(size) : size;
  }
  Spare*& spares_of(std::size_t whole) {
    return spares_[whole <= largest_small ? whole / step : small_sizes + std::countr_zero(whole)];
  }

  static void* allocate(std::size_t whole);
  void release(void* block, std::size_t whole);

  std::size_t spare_bytes_ = 0;
  std::array<Spare*, small_sizes + std::bit_width(largest_kept)> spares_{};
};

// Like malloc's heap it is the process's, since a request or a buffer may belong to no engine.
inline constinit BlockAllocator blocks;

// Gives a class, and those derived from it, their memory from `blocks`.
struct Pooled {
  // NOLINTNEXTLINE(misc-new-delete-overloads): the sized form below is its partner.
  static void* operator new(std::size_t size) { return blocks.take(size); }
  static void operator delete(void* block, std::size_t size) { blocks.give_back(block, size); }
};

}  // namespace weft
