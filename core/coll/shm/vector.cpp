#include "core/coll/shm/vector.hpp"

#include <algorithm>
#include <array>

namespace weft::coll::shm {

Vector::Vector(const Operands& call)
    : call_(call),
      item_(predefined(*call.how.type().basic())),
      kernel_(find_kernel(*call.how.op->builtin(), *call.how.type().basic())),
      count_(call.how.type().name() ? call.count : call.input().bytes / item_.size()) {}

// A pair such as MPI_DOUBLE_INT keeps its padding, since the kernels expect it.
void Vector::read(Count first, Count count, std::byte* to) const {
  const Count bytes = count * item_.size();
  if (item_.contiguous()) return call_.input().read(first * item_.size(), to, bytes);
  copy(Elements{call_.in, &item_}.slice(first, count), describe(to, count, item_), bytes);
}

void Vector::write(Count first, Count count, const std::byte* from) const {
  const Count bytes = count * item_.size();
  if (item_.contiguous()) return call_.output().write(first * item_.size(), from, bytes);
  copy(describe(from, count, item_), Elements{call_.out, &item_}.slice(first, count), bytes);
}

// In blocks, so that the partial results stay in the first cache.
void Vector::combine(std::span<const FanIn::Child> children, const std::byte* const* operands,
                     std::byte* out, Count count) const {
  constexpr Count block_bytes = 4096;
  alignas(line_size) std::array<std::array<std::byte, block_bytes>, FanIn::levels_in_node> partials;
  const Count block = block_bytes / item_bytes();
  for (Count done = 0; done < count; done += block) {
    const Count offset = done * item_bytes();
    std::array<const std::byte*, FanIn::levels_in_node + 1> stack;
    std::size_t top = 0;
    for (std::size_t child = 0; child < children.size(); ++child) {
      stack[top++] = operands[child] + offset;
      for (int merges = children[child].merges; merges > 0; --merges) {
        --top;
        const bool last = top == 1 && child + 1 == children.size();
        std::byte* sum = last ? out + offset : partials[top - 1].data();
        kernel_(stack[top - 1], stack[top], sum, std::min(block, count - done));
        stack[top - 1] = sum;
      }
    }
  }
}

}  // namespace weft::coll::shm
