#include "core/p2p/room.hpp"

#include <array>
#include <bit>
#include <new>
#include <utility>

namespace weft {
namespace {

// Blocks between these sizes are rounded up to a power of two, and kept.
constexpr std::size_t largest_unkept_block = 1024;
constexpr std::size_t largest_kept_block = 1 << 20;

struct SpareBlock {
  SpareBlock* next;
};

std::array<SpareBlock*, std::bit_width(largest_kept_block)> spare_blocks{};  // by log2 of the size
std::size_t spare_total = 0;

bool is_kept([[maybe_unused]] std::size_t size) {
#ifdef WEFT_NO_POOLS
  return false;
#else
  return size > largest_unkept_block && size <= largest_kept_block;
#endif
}

SpareBlock*& spares_of(std::size_t size) { return spare_blocks[std::countr_zero(size)]; }

void* take_block(std::size_t size) {
  if (!is_kept(size) || spares_of(size) == nullptr) return ::operator new(size);
  spare_total -= size;
  return std::exchange(spares_of(size), spares_of(size)->next);
}

// All go, so that sizes which are no longer used do not keep out those that are.
void free_spares() {
  for (SpareBlock*& first : spare_blocks) {
    while (first != nullptr) ::operator delete(std::exchange(first, first->next));
  }
  spare_total = 0;
}

}  // namespace

Room::Room(Count size) {
  auto whole = static_cast<std::size_t>(size);
  if (is_kept(whole)) whole = std::bit_ceil(whole);
  bytes_ = {static_cast<std::byte*>(take_block(whole)), GiveBack{whole}};
}

void Room::GiveBack::operator()(std::byte* bytes) const {
  if (!is_kept(size)) return ::operator delete(bytes);
  if (spare_total + size > most_spare) free_spares();
  spares_of(size) = new (bytes) SpareBlock{spares_of(size)};
  spare_total += size;
}

std::size_t Room::spare_bytes() { return spare_total; }

}  // namespace weft
