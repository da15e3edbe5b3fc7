#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <new>
#include <utility>

#include "core/base/list.hpp"

namespace weft {

// Keeps an engine's freed blocks for reuse, so that steady traffic allocates nothing, and a burst
// does not fault in again the pages that malloc gave back after the last one. The engine lock
// guards it, and it outlives its blocks.
class BlockAllocator {
 public:
#ifdef WEFT_NO_POOLS
  static constexpr std::size_t most_spare = 0;  // so that a sanitizer sees a use after free
#else
  static constexpr std::size_t most_spare = 8 << 20;
#endif

  BlockAllocator() = default;
  BlockAllocator(const BlockAllocator&) = delete;
  BlockAllocator& operator=(const BlockAllocator&) = delete;
  ~BlockAllocator() { release_spares(); }

  [[gnu::always_inline]] void* take(std::size_t size) {
    const std::size_t whole = rounded(size);
    if (whole > largest_kept || spares_of(whole) == nullptr) [[unlikely]]
      return allocate(whole > largest_kept ? nullptr : this, whole);
    spare_bytes_ -= whole;
    return std::exchange(spares_of(whole), spares_of(whole)->next);
  }
  // A block that no allocator keeps.
  static void* take_from_heap(std::size_t size) { return allocate(nullptr, size); }

  [[gnu::always_inline]] static void give_back(void* block) {
    const auto [keeper, whole] = origin_of(block);
    if (keeper == nullptr || keeper->spare_bytes_ + whole > most_spare) [[unlikely]]
      return overflow(block);
    keeper->spare_bytes_ += whole;
    keeper->spares_of(whole) = new (block) Spare{keeper->spares_of(whole)};
  }

  std::size_t spare_bytes() const { return spare_bytes_; }

 private:
  // Lies just before each block.
  struct Origin {
    BlockAllocator* keeper;
    std::size_t whole;
  };
  // Lies at the start of a block's memory. Valgrind takes memory for possibly lost unless some
  // pointer is to its start.
  struct Anchor {
    SelfUnlinkingHook hook;
  };
  struct Spare {
    Spare* next;
  };

  // Small blocks are whole steps, and larger ones a power of two.
  static constexpr std::size_t step = 64;
  static constexpr std::size_t largest_small = 1024;
  static constexpr std::size_t largest_kept = 4 << 20;
  static constexpr std::size_t small_sizes = largest_small / step + 1;

  static constexpr std::size_t rounded(std::size_t size) {
    if (size <= largest_small) return size <= step ? step : (size + step - 1) / step * step;
    return size <= largest_kept ? std::bit_ceil(size) : size;
  }
  Spare*& spares_of(std::size_t whole) {
    return spares_[whole <= largest_small ? whole / step : small_sizes + std::countr_zero(whole)];
  }
  static Origin& origin_of(void* block) { return static_cast<Origin*>(block)[-1]; }

  static void* allocate(BlockAllocator* keeper, std::size_t whole);
  static void release(void* block);
  static void overflow(void* block);
  void release_spares();

  List<Anchor, SelfUnlinkingHook, &Anchor::hook> anchors_;
  std::size_t spare_bytes_ = 0;
  std::array<Spare*, small_sizes + std::bit_width(largest_kept)> spares_{};
};

// Lets a class, and those derived from it, be made with `new (blocks)`. A plain `new` serves the
// rare kinds, and those that belong to no engine.
struct Pooled {
  static void* operator new(std::size_t size, BlockAllocator& blocks) { return blocks.take(size); }
  static void* operator new(std::size_t size) { return BlockAllocator::take_from_heap(size); }
  static void operator delete(void* block, BlockAllocator& /*blocks*/) { operator delete(block); }
  static void operator delete(void* block) { BlockAllocator::give_back(block); }
};

}  // namespace weft
