#pragma once

#include <cstddef>
#include <memory>

#include "datatypes/count.hpp"

namespace weft {

// Uninitialized bytes that a message or a collective needs for a short while. Freed ones are kept
// for reuse, since malloc would give their pages back and fault them in again at each burst. The
// engine lock guards them.
class ScratchBuffer {
 public:
  static constexpr std::size_t most_spare = 4 << 20;

  ScratchBuffer() = default;
  explicit ScratchBuffer(Count size);

  std::byte* data() const { return bytes_.get(); }
  static std::size_t spare_bytes();

 private:
  struct GiveBack {
    void operator()(std::byte* bytes) const;
    std::size_t size;
  };

  std::unique_ptr<std::byte, GiveBack> bytes_;
};

}  // namespace weft
