#pragma once

#include "core/base/scratch_buffer.hpp"
#include "datatypes/data.hpp"

namespace weft {

// The bytes of a buffer from `offset` on, kept so that the buffer can be used again.
class PackedCopy {
 public:
  PackedCopy() = default;
  PackedCopy(BlockAllocator& blocks, const Data& original, Count offset = 0)
      : size_(original.bytes - offset), bytes_(blocks, size_) {
    original.read(offset, bytes_.data(), size_);
  }

  Data data() const { return raw_bytes(bytes_.data(), size_); }

 private:
  Count size_ = 0;
  ScratchBuffer bytes_;
};

}  // namespace weft
