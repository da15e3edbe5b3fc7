#include "datatypes/reduce.hpp"

#include <algorithm>
#include <array>

#include "datatypes/data.hpp"

namespace weft {
namespace {

// A piece of a buffer, laid out as an array of its predefined type for a kernel to work on.
class Piece {
 public:
  static constexpr Count capacity = 4096;

  explicit Piece(const Type& item) : item_(item) {}

  void* array() { return array_.data(); }

  void load(const Data& from, Count offset, Count n) {
    if (item_.contiguous()) return from.read(offset, array(), n);
    std::array<std::byte, capacity> packed;
    from.read(offset, packed.data(), n);
    unpack(item_, array(), 0, packed.data(), n);
  }

  void store(const Data& to, Count offset, Count n) {
    if (item_.contiguous()) return to.write(offset, array(), n);
    std::array<std::byte, capacity> packed;
    pack(item_, array(), 0, packed.data(), n);
    to.write(offset, packed.data(), n);
  }

 private:
  const Type& item_;
  alignas(64) std::array<std::byte, capacity> array_;
};

[[gnu::noinline]] void reduce_derived(Kernel kernel, const Type& item, const Data& a, const Data& b,
                                      const Data& out) {
  if (a.layout == nullptr && b.layout == nullptr && out.layout == nullptr && item.contiguous()) {
    return kernel(a.base, b.base, out.base, out.bytes / item.size());
  }
  Piece left(item);
  Piece right(item);
  const Count most = Piece::capacity / item.extent() * item.size();
  for (Count done = 0; done < out.bytes; done += most) {
    const Count n = std::min(most, out.bytes - done);
    left.load(a, done, n);
    right.load(b, done, n);
    kernel(left.array(), right.array(), right.array(), n / item.size());
    right.store(out, done, n);
  }
}

}  // namespace

const char* name_of(Builtin op) {
  static constexpr std::array<const char*, builtin_count> names{
      "MPI_MAX", "MPI_MIN",  "MPI_SUM",  "MPI_PROD",   "MPI_LAND",   "MPI_BAND",    "MPI_LOR",
      "MPI_BOR", "MPI_LXOR", "MPI_BXOR", "MPI_MINLOC", "MPI_MAXLOC", "MPI_REPLACE", "MPI_NO_OP"};
  return names[static_cast<std::size_t>(op)];
}

bool can_reduce(Builtin op, const Type& type) {
  if (is_one_sided(op)) return true;
  const auto basic = type.basic();
  return basic ? find_kernel(op, *basic) != nullptr : type.size() == 0;
}

void reduce(Builtin op, const void* a, const void* b, void* out, Count count, const Type& type) {
  if (is_one_sided(op)) [[unlikely]] {
    const Data kept = describe(op == Builtin::replace ? a : b, count, type);
    return copy(kept, describe(out, count, type), kept.bytes);
  }
  const auto basic = type.basic();
  if (!basic) return;  // The type has no data.
  const Kernel kernel = find_kernel(op, *basic);
  if (type.name()) [[likely]] {
    return kernel(a, b, out, count);
  }
  reduce_derived(kernel, predefined(*basic), describe(a, count, type), describe(b, count, type),
                 describe(out, count, type));
}

void reduce_into(Builtin op, Basic basic, const Data& in, Data inout) {
  inout.bytes = in.bytes;
  reduce_derived(find_kernel(op, basic), predefined(basic), in, inout, inout);
}

}  // namespace weft
