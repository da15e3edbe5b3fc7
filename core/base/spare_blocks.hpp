#pragma once

#include <new>
#include <utility>

namespace weft {

// Without pools, the sanitizer sees a use after free.
#ifdef WEFT_NO_POOLS
inline constexpr bool keeps_spare_blocks = false;
#else
inline constexpr bool keeps_spare_blocks = true;
#endif

// A stack of freed blocks, linked through their own first bytes.
class SpareBlocks {
 public:
  bool empty() const { return top_ == nullptr; }
  void push(void* block) { top_ = new (block) Link{top_}; }
  void* pop() { return std::exchange(top_, top_->next); }

 private:
  struct Link {
    Link* next;
  };
  Link* top_ = nullptr;
};

}  // namespace weft
