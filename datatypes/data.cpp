#include "datatypes/data.hpp"

#include <array>
#include <cstdlib>

#include "datatypes/builder.hpp"
#include "datatypes/cursor.hpp"
#include "datatypes/error.hpp"
#include "datatypes/scratch.hpp"
#include "datatypes/strided_copy.hpp"

namespace weft {
namespace {

// Ways to copy a block without a call, each for a range of sizes.
template <Count Size>
struct Exactly {
  void operator()(std::byte* to, const std::byte* from) const { std::memcpy(to, from, Size); }
};

template <Count Half>
struct BothEnds {
  Count size;
  void operator()(std::byte* to, const std::byte* from) const {
    std::memcpy(to, from, Half);
    std::memcpy(to + size - Half, from + size - Half, Half);
  }
};

struct AnySize {
  Count size;
  void operator()(std::byte* to, const std::byte* from) const {
    copy_bytes(to, from, static_cast<std::size_t>(size));
  }
};

// Calls `loop` with the best way to copy `size` bytes, so that the loop has no branch on the size.
template <class Loop>
[[gnu::always_inline]] inline void with_copier(Count size, Loop loop) {
  if (size <= 16) {
    if (size == 8) return loop(Exactly<8>{});
    if (size == 4) return loop(Exactly<4>{});
    if (size == 16) return loop(Exactly<16>{});
    if (size > 8) return loop(BothEnds<8>{size});
    if (size > 4) return loop(BothEnds<4>{size});
    if (size > 1) return loop(BothEnds<2>{size});
    return loop(Exactly<1>{});
  }
  if (size <= 32) return loop(BothEnds<16>{size});
  if (size <= 64) return loop(BothEnds<32>{size});
  if (size <= 128) return loop(BothEnds<64>{size});
  loop(AnySize{size});
}

struct Listed {
  Listed(const std::byte* base, const Places& places)
      : origin(displace(base, -places.lowest)), values(places.values.data()), unit(places.unit) {}
  std::byte* operator[](Count i) const { return displace(origin, values[i] * unit); }

  std::byte* origin;
  const Count* values;
  Count unit;
};

template <class To, class From>
[[gnu::noinline]] void copy_blocks(To to, From from, Count count, Count size) {
  Count done = 0;
  if constexpr (std::is_same_v<To, From> && std::is_same_v<To, Strided>) {
    if (may_copy_widely(to, from, count, size)) {
      static const Isa isa = best_isa();
      done = copy_strided_widely(to, from, count, size, isa);
    }
  }
  with_copier(size, [=](auto copy_block) {
#pragma GCC unroll 4
    for (Count i = done; i < count; ++i) copy_block(to[i], from[i]);
  });
}

// Whether each repetition is one strided row of blocks, as in a face of an array.
bool repeats_rows(const Step& step) {
  const auto steps = step.body->steps();
  return steps.size() == 1 && steps[0].body == nullptr;
}

// Columns of a matrix share their cache lines, so neighbours are best moved together.
bool repeats_columns(const Step& step) { return std::abs(step.stride) <= 16 && repeats_rows(step); }

enum class Move : std::uint8_t { pack, unpack, between_like_buffers };

// Copies between a typed buffer and another: a packed one, or a second one of the same type.
template <Move Kind>
class Mover : public Cursor<Mover<Kind>> {
 public:
  Mover(const void* typed, const void* other)
      : typed_(displace(typed, 0)), other_(displace(other, 0)) {}

  [[gnu::always_inline]] void run(Count at, Count size) {
    std::byte* from = displace(typed_, at);
    std::byte* to = Kind == Move::between_like_buffers ? displace(other_, at) : other_;
    if constexpr (Kind == Move::unpack) std::swap(from, to);
    with_copier(size, [=](auto copy_block) { copy_block(to, from); });
    advance(size);
  }

  void table(Count origin, const Places& places, const Step& entry) {
    const Count first = origin + entry.displacement;
    if (entry.is_one_run()) {
      move_listed(first, places, {other_, entry.size}, entry.size);
      advance(std::ssize(places) * entry.size);
    } else if (entry.count <= 4 && (entry.body == nullptr || entry.body->is_short())) {
      move_listed_by_member(first, places, entry);
    } else {
      Cursor<Mover>::table(origin, places, entry);
    }
  }

  // On a copy of the mover, whose members can stay in registers.
  void uneven_table(Count origin, Places places, const Count* starts) {
    Mover local = *this;
    for (std::size_t i = 0; i < places.size(); ++i) {
      local.run(origin + places[i], starts[i + 1] - starts[i]);
    }
    other_ = local.other_;
  }

  void repetitions(const Step& step, Count at, Count count) {
    if (step.body == nullptr) {
      move_strided(at, step.stride, {other_, step.size}, count, step.size);
      advance(count * step.size);
    } else if (count >= 4 && (step.body->is_short() || repeats_columns(step))) {
      move_by_member(step, at, count);
    } else if (repeats_rows(step)) {
      move_by_row(step, at, count);
    } else {
      Cursor<Mover>::repetitions(step, at, count);
    }
  }

 private:
  void advance(Count size) {
    if constexpr (Kind != Move::between_like_buffers) other_ += size;
  }

  // `lay` gives the places of the blocks in a typed buffer.
  template <class Lay>
  void move(Lay lay, Strided packed, Count count, Count size) {
    if constexpr (Kind == Move::pack) {
      copy_blocks(packed, lay(typed_), count, size);
    } else if constexpr (Kind == Move::unpack) {
      copy_blocks(lay(typed_), packed, count, size);
    } else {
      copy_blocks(lay(other_), lay(typed_), count, size);
    }
  }

  void move_strided(Count at, Count stride, Strided packed, Count count, Count size) {
    move([=](std::byte* base) { return Strided{displace(base, at), stride}; }, packed, count, size);
  }

  void move_listed(Count at, const Places& places, Strided packed, Count size) {
    move([&](std::byte* base) { return Listed(displace(base, at), places); }, packed,
         std::ssize(places), size);
  }

  void move_by_row(const Step& step, Count at, Count count) {
    const Step& row = step.body->steps()[0];
    for (Count i = 0; i < count; ++i) {
      move_strided(at + i * step.stride + row.displacement, row.stride, {other_, row.size},
                   row.count, row.size);
      advance(step.size);
    }
  }

  // Takes structs or columns one member at a time, in tiles that stay in the first-level cache.
  // `move_member(first, count, at, packed, size)` moves one run of each of a tile's items.
  template <class MoveMember>
  void move_in_tiles(const Step& item, Count count, MoveMember move_member) {
    const Step whole{.size = item.size};
    const auto members = item.body != nullptr ? item.body->steps() : std::span(&whole, 1);
    const Count tile = std::clamp<Count>(8192 / item.total(), 8, 64);
    for (Count done = 0; done < count; done += tile) {
      const Count items = std::min(tile, count - done);
      for (Count copy = 0; copy < item.count; ++copy) {
        for (const Step& member : members) {
          for (Count i = 0; i < member.count; ++i) {
            const Count start = copy * item.size + member.start + i * member.size;
            move_member(done, items, copy * item.stride + member.displacement + i * member.stride,
                        Strided{displace(other_, start), item.total()}, member.size);
          }
        }
      }
      advance(items * item.total());
    }
  }

  void move_by_member(const Step& step, Count at, Count count) {
    move_in_tiles({.size = step.size, .body = step.body}, count,
                  [&](Count first, Count items, Count within, Strided packed, Count size) {
                    move_strided(at + first * step.stride + within, step.stride, packed, items,
                                 size);
                  });
  }

  void move_listed_by_member(Count at, const Places& places, const Step& entry) {
    move_in_tiles(entry, std::ssize(places),
                  [&](Count first, Count items, Count within, Strided packed, Count size) {
                    move_listed(at + within, places.part(first, items), packed, size);
                  });
  }

  std::byte* typed_;
  std::byte* other_;
};

}  // namespace

void pack(const Type& type, const void* base, Count offset, void* out, Count n) noexcept {
  Mover<Move::pack>(base, out).visit(type, offset, n);
}

void unpack(const Type& type, void* base, Count offset, const void* in, Count n) noexcept {
  Mover<Move::unpack>(base, in).visit(type, offset, n);
}

void copy(const Data& from, const Data& to, Count bytes) {
  if (from.base == to.base && from.layout == to.layout) return;
  if (from.layout == nullptr) return to.write(0, from.base, bytes);
  if (to.layout == nullptr) return from.read(0, to.base, bytes);
  if (from.layout == to.layout) {
    return Mover<Move::between_like_buffers>(from.base, to.base).visit(*to.layout, 0, bytes);
  }
  alignas(64) std::array<std::byte, 8192> piece;
  for (Count done = 0; done < bytes; done += std::ssize(piece)) {
    const Count n = std::min<Count>(std::ssize(piece), bytes - done);
    from.read(done, piece.data(), n);
    to.write(done, piece.data(), n);
  }
}

void fail_too_much_data(Count count, Count size) {
  fail(TypeError::Kind::count, "count {} times a datatype of {} bytes does not fit 64 bits", count,
       size);
}

Footprint footprint(Count count, const Type& type) {
  if (count == 0 || type.size() == 0) return {0, 0};
  const Wide last = Wide{count - 1} * type.extent();
  const Count low = checked_displacement(type.true_lb() + std::min<Wide>(last, 0));
  const Count high = checked_displacement(type.true_ub() + std::max<Wide>(last, 0));
  return {low, checked_displacement(Wide{high} - low)};
}

Scratch::Scratch(Count count, const Type& type) {
  const Footprint used = footprint(count, type);
  const Count lead = used.offset & Count{__STDCPP_DEFAULT_NEW_ALIGNMENT__ - 1};
  memory_ = std::make_unique_for_overwrite<std::byte[]>(static_cast<std::size_t>(used.length) +
                                                        static_cast<std::size_t>(lead));
  buffer_ = displace(memory_.get(), lead - used.offset);
  data_ = describe(buffer_, count, type);
}

}  // namespace weft
