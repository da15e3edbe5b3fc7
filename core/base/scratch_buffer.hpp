#pragma once

#include <cstddef>
#include <memory>

#include "core/base/block_allocator.hpp"
#include "datatypes/count.hpp"

namespace weft {

// Uninitialized bytes that a message or a collective needs for a short while.
class ScratchBuffer {
 public:
  ScratchBuffer() = default;
  ScratchBuffer(BlockAllocator& blocks, Count size)
      : bytes_(static_cast<std::byte*>(blocks.take(static_cast<std::size_t>(size)))) {}

  std::byte* data() const { return bytes_.get(); }

 private:
  struct GiveBack {
    void operator()(std::byte* bytes) const { BlockAllocator::give_back(bytes); }
  };

  std::unique_ptr<std::byte, GiveBack> bytes_;
};

}  // namespace weft
