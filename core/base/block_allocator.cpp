#include "core/base/block_allocator.hpp"

namespace weft {
namespace {

// A copy can be slow if its target lies just past its source within their pages. A plain block from
// malloc lies 16 bytes into its page, and so would be slow with every aligned buffer.
constexpr std::align_val_t long_alignment{128};

}  // namespace

[[gnu::noinline]] void* BlockAllocator::allocate(std::size_t whole) {
  if (whole > largest_small) return ::operator new(whole, long_alignment);
  return ::operator new(whole);
}

[[gnu::noinline]] void BlockAllocator::release(void* block, std::size_t whole) {
  if (whole <= largest_small) return ::operator delete(block);
  ::operator delete(block, long_alignment);
  if (whole > largest_kept) return;
  // All go, so that sizes which are no longer used do not keep out those that are.
  for (std::size_t size = step; size <= largest_kept; size = rounded(size + 1)) {
    while (spares_of(size) != nullptr) {
      Spare* spare = std::exchange(spares_of(size), spares_of(size)->next);
      // Not a conditional expression, in which Clang 19 runs both deletes.
      if (size <= largest_small) {
        ::operator delete(spare);
      } else {
        ::operator delete(spare, long_alignment);
      }
    }
  }
  spare_bytes_ = 0;
}

}  // namespace weft
