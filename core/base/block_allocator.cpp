#include "core/base/block_allocator.hpp"

#include <memory>

namespace weft {
namespace {

// A copy can be slow if its target lies just past its source within their pages. A plain block from
// malloc lies 16 bytes into its page, and so would be slow with every aligned buffer.
constexpr std::size_t long_alignment = 128;

}  // namespace

[[gnu::noinline]] void* BlockAllocator::allocate(BlockAllocator* keeper, std::size_t whole) {
  const bool small = whole <= largest_small;
  const std::size_t before = small ? sizeof(Anchor) + sizeof(Origin) : long_alignment;
  void* memory = small ? ::operator new(before + whole)
                       : ::operator new (before + whole, std::align_val_t{long_alignment});
  Anchor& anchor = *new (memory) Anchor;
  if (keeper != nullptr && most_spare > 0) keeper->anchors_.push_back(anchor);
  void* block = static_cast<std::byte*>(memory) + before;
  origin_of(block) = {keeper, whole};
  return block;
}

void BlockAllocator::release(void* block) {
  const bool small = origin_of(block).whole <= largest_small;
  void* memory =
      static_cast<std::byte*>(block) - (small ? sizeof(Anchor) + sizeof(Origin) : long_alignment);
  std::destroy_at(static_cast<Anchor*>(memory));
  // Not a conditional expression, in which Clang 19 runs both deletes.
  if (small) return ::operator delete(memory);
  ::operator delete (memory, std::align_val_t{long_alignment});
}

[[gnu::noinline]] void BlockAllocator::overflow(void* block) {
  const auto [keeper, whole] = origin_of(block);
  release(block);
  // All go, so that sizes which are no longer used do not keep out those that are.
  if (keeper != nullptr && whole > largest_small) keeper->release_spares();
}

void BlockAllocator::release_spares() {
  for (Spare*& spares : spares_) {
    while (spares != nullptr) release(std::exchange(spares, spares->next));
  }
  spare_bytes_ = 0;
}

}  // namespace weft
