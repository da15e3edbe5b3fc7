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
  explicit ScratchBuffer(Count size)
      : bytes_(static_cast<std::byte*>(blocks.take(static_cast<std::size_t>(size))),
               GiveBack{static_cast<std::size_t>(size)}) {}

  std::byte* data() const { return bytes_.get(); }

 private:
  struct GiveBack {
    void operator()(std::byte* bytes) const { blocks.give_back(bytes, size); }
    std::size_t size;
  };

  std::unique_ptr<std::byte, GiveBack> bytes_;
};

}  // namespace weft
