#pragma once

#include <cstddef>

#include "core/base/spare_blocks.hpp"

namespace weft {

// Keeps freed blocks of one size for reuse, so that steady traffic allocates nothing. The engine
// lock guards it.
template <std::size_t block_size>
class Pool {
 public:
  static void* take() {
    if (spare_.empty()) [[unlikely]]
      return ::operator new(block_size);
    --spare_count_;
    return spare_.pop();
  }

  static void give_back(void* block) {
    if (spare_count_ == most_spare) [[unlikely]]
      return ::operator delete(block);
    ++spare_count_;
    spare_.push(block);
  }

 private:
  static constexpr std::size_t most_spare =
      keeps_spare_blocks ? (std::size_t{4} << 20) / block_size : 0;

  static inline SpareBlocks spare_;
  static inline std::size_t spare_count_ = 0;
};

// Gives a class, and those derived from it that fit the block, their memory from the pool.
template <std::size_t block_size>
struct Pooled {
  // NOLINTNEXTLINE(misc-new-delete-overloads): the sized form below is its partner.
  static void* operator new(std::size_t size) {
    if (size <= block_size) return Pool<block_size>::take();
    return ::operator new(size);
  }
  static void operator delete(void* block, std::size_t size) {
    if (size <= block_size) return Pool<block_size>::give_back(block);
    ::operator delete(block);
  }
};

}  // namespace weft
