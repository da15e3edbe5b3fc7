#include "core/rma/update.hpp"

#include <algorithm>

#include "core/base/scratch_buffer.hpp"

namespace weft::rma {
namespace {

// Shorter runs are quicker to gather than to give a call of the kernel each.
constexpr Count shortest_run_in_place = 128;

bool suits_kernel(Strides strides, Count bytes, Basic basic) {
  const Type& item = predefined(basic);
  const auto is_whole = [&](const Stride& stride) { return stride.length % item.size() == 0; };
  const Count runs = runs_in(strides);
  return (runs == 1 || runs * shortest_run_in_place <= bytes) && item.contiguous() &&
         std::ranges::all_of(strides, is_whole);
}

// Updates the runs where they lie. Both sides suit the kernel.
void reduce_runs(Update update, Strides operand, Strides target, Count bytes) {
  const Kernel kernel = find_kernel(update.op, update.item);
  const Count item_size = info_of(update.item).size;
  auto stride = operand.begin();
  Count index = 0;
  Count used = 0;  // of the operand's run
  for_each_run(target, bytes, [&](std::byte* to, Count length) {
    while (length > 0) {
      const Count n = std::min(length, stride->length - used);
      kernel(stride->run(index) + used, to, to, n / item_size);
      to += n;
      length -= n;
      used += n;
      if (used < stride->length) continue;
      used = 0;
      if (++index < stride->count) continue;
      index = 0;
      ++stride;
    }
  });
}

void reduce_with_gaps(Update update, const Data& operand, const Data& target) {
  constexpr std::size_t strides_at_once = 64;
  std::array<Stride, strides_at_once> operand_room;
  std::array<Stride, strides_at_once> target_room;
  const Count item_size = info_of(update.item).size;
  for (Count done = 0; done < operand.bytes;) {
    const Piece from = list_strides(operand, done, longest_piece, item_size, operand_room);
    const Piece to = list_strides(target, done, from.bytes, item_size, target_room);
    // The first piece decides for all.
    if (done == 0 && !(suits_kernel(from.strides, from.bytes, update.item) &&
                       suits_kernel(to.strides, to.bytes, update.item))) {
      return reduce_into(update.op, update.item, operand, target);
    }
    reduce_runs(update, from.strides, to.strides, to.bytes);
    done += to.bytes;
  }
}

}  // namespace

void apply(Update update, const Data& operand, const Data& result, const Data& target) {
  if (result.bytes > 0) copy(target, result, result.bytes);
  if (operand.bytes == 0) return;
  if (update.op == Builtin::replace) return copy(operand, target, operand.bytes);
  const bool has_gaps = operand.layout != nullptr || target.layout != nullptr;
  has_gaps ? reduce_with_gaps(update, operand, target)
           : reduce_into(update.op, update.item, operand, target);
}

void apply(Update update, std::span<const std::byte> operand, Strides target,
           BlockAllocator& blocks) {
  const Count bytes = std::ssize(operand);
  if (bytes == 0) return;
  if (update.op == Builtin::replace) return scatter(operand.data(), target, bytes);
  if (suits_kernel(target, bytes, update.item)) {
    const Stride packed = Stride::of(operand.data(), bytes);
    return reduce_runs(update, {&packed, 1}, target, bytes);
  }
  const ScratchBuffer values(blocks, bytes);
  gather(target, values.data(), bytes);
  reduce_into(update.op, update.item, raw_bytes(operand.data(), bytes),
              raw_bytes(values.data(), bytes));
  scatter(values.data(), target, bytes);
}

}  // namespace weft::rma
