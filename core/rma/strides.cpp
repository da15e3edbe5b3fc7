#include "core/rma/strides.hpp"

#include <algorithm>

#include "datatypes/cursor.hpp"
#include "datatypes/short_copy.hpp"

namespace weft::rma {
namespace {

// Its addresses count from the buffer's.
class StrideLister : public Cursor<StrideLister> {
 public:
  explicit StrideLister(std::span<Stride> room) : room_(room) {}

  std::span<Stride> strides() const { return room_.first(used_); }
  Count bytes() const { return bytes_; }
  bool stopped() const { return stopped_; }

  void run(Count at, Count size) {
    if (stopped_) return;
    if (used_ == 0 || !extend(room_[used_ - 1], at, size)) return add(at, 0, size, 1);
    bytes_ += size;
  }

  void repetitions(const Step& step, Count at, Count count) {
    if (step.body != nullptr) return Cursor::repetitions(step, at, count);
    if (count == 1 || step.stride == step.size) return run(at, count * step.size);
    add(at, step.stride, step.size, count);
  }

 private:
  static bool extend(Stride& last, Count at, Count size) {
    const Count distance = at - (last.address + (last.count - 1) * last.step);
    if (last.count == 1 && distance == last.length) {
      last.length += static_cast<std::int32_t>(size);
      return true;
    }
    if (size != last.length || (last.count > 1 && distance != last.step)) return false;
    last.step = distance;
    ++last.count;
    return true;
  }

  void add(Count at, Count step, Count size, Count count) {
    stopped_ = used_ == room_.size();
    if (stopped_) return;
    room_[used_++] = {at, step, static_cast<std::int32_t>(size), static_cast<std::int32_t>(count)};
    bytes_ += size * count;
  }

  std::span<Stride> room_;
  std::size_t used_ = 0;
  Count bytes_ = 0;
  bool stopped_ = false;
};

template <bool gathers>
void move_strides(Strides strides, std::byte* packed, Count bytes) {
  if (strides.size() == 1 && strides.front().count == 1) {
    std::byte* const run = strides.front().run(0);
    return copy_bytes(gathers ? packed : run, gathers ? run : packed,
                      static_cast<std::size_t>(bytes));
  }
  for (const Stride stride : strides) {
    const auto move = [&](Count first, Count last, std::size_t size, auto copy_run) {
      for (Count index = first; index < last; ++index, packed += size) {
        gathers ? copy_run(packed, stride.run(index), size)
                : copy_run(stride.run(index), packed, size);
      }
    };
    const auto any_size = [](auto... arguments) { copy_bytes(arguments...); };
    const Count whole = bytes >= stride.bytes() ? stride.count : bytes / stride.length;
    const auto length = static_cast<std::size_t>(stride.length);
    if (length == sizeof(double)) {
      move(0, whole, sizeof(double), [](auto... arguments) { std::memcpy(arguments...); });
    } else if (length <= longest_short_copy) {
      move(0, whole, length, [](auto... arguments) { short_copy(arguments...); });
    } else {
      move(0, whole, length, any_size);
    }
    bytes -= whole * stride.length;
    if (whole < stride.count) return move(whole, whole + 1, bytes, any_size);
  }
}

}  // namespace

Piece list_strides(const Data& data, Count offset, Count most_bytes, Count item_size,
                   std::span<Stride> room) {
  Count bytes = data.bytes - offset;
  if (bytes > most_bytes) bytes = most_bytes - most_bytes % item_size;
  if (data.layout == nullptr) {
    room.front() = Stride::of(displace(data.base, offset), bytes);
    return {room.first(1), bytes};
  }
  // Throws if displacements overflow, as they may where no window bounds them.
  footprint((offset + bytes - 1) / data.layout->size() + 1, *data.layout);
  StrideLister lister(room);
  lister.visit(*data.layout, offset, bytes);
  if (const Count rest = lister.bytes() % item_size; rest != 0) {
    return list_strides(data, offset, lister.bytes() - rest, item_size, room);
  }
  for (Stride& stride : lister.strides()) {
    stride.address = reinterpret_cast<Count>(displace(data.base, stride.address));
  }
  return {lister.strides(), lister.bytes()};
}

Count runs_in(Strides strides) {
  Count runs = 0;
  for (const Stride& stride : strides) runs += stride.count;
  return runs;
}

void gather(Strides from, std::byte* to, Count bytes) { move_strides<true>(from, to, bytes); }

void scatter(const std::byte* from, Strides to, Count bytes) {
  move_strides<false>(to, const_cast<std::byte*>(from), bytes);
}

}  // namespace weft::rma
