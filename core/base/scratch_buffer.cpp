#include "core/base/scratch_buffer.hpp"

#include <array>
#include <bit>
#include <new>

#include "core/base/spare_blocks.hpp"

namespace weft {
namespace {

// Blocks between these sizes are rounded up to a power of two, and kept.
constexpr std::size_t largest_unkept_block = 1024;
constexpr std::size_t largest_kept_block = 1 << 20;

std::array<SpareBlocks, std::bit_width(largest_kept_block)> spare_blocks;  // by log2 of the size
std::size_t spare_total = 0;

bool is_kept(std::size_t size) {
  return keeps_spare_blocks && size > largest_unkept_block && size <= largest_kept_block;
}

// The kernel's direct copies have the trap that `copy_bytes` avoids. A plain block from malloc lies
// 16 bytes into its page, and would fall into it with every aligned buffer.
constexpr std::align_val_t long_alignment{128};

void* allocate(std::size_t size) {
  if (size > largest_unkept_block) return ::operator new(size, long_alignment);
  return ::operator new(size);
}

// Not a conditional expression, in which Clang 19 runs both deletes.
void release(void* block, std::size_t size) {
  if (size > largest_unkept_block) return ::operator delete(block, long_alignment);
  ::operator delete(block);
}

SpareBlocks& spares_of(std::size_t size) { return spare_blocks[std::countr_zero(size)]; }

void* take_block(std::size_t size) {
  if (!is_kept(size) || spares_of(size).empty()) return allocate(size);
  spare_total -= size;
  return spares_of(size).pop();
}

// All go, so that sizes which are no longer used do not keep out those that are.
void free_spares() {
  for (SpareBlocks& spares : spare_blocks) {
    while (!spares.empty()) ::operator delete(spares.pop(), long_alignment);
  }
  spare_total = 0;
}

}  // namespace

ScratchBuffer::ScratchBuffer(Count size) {
  auto whole = static_cast<std::size_t>(size);
  if (is_kept(whole)) whole = std::bit_ceil(whole);
  bytes_ = {static_cast<std::byte*>(take_block(whole)), GiveBack{whole}};
}

void ScratchBuffer::GiveBack::operator()(std::byte* bytes) const {
  if (!is_kept(size)) return release(bytes, size);
  if (spare_total + size > most_spare) free_spares();
  spares_of(size).push(bytes);
  spare_total += size;
}

std::size_t ScratchBuffer::spare_bytes() { return spare_total; }

}  // namespace weft
