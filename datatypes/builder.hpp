#pragma once

#include <algorithm>
#include <span>

#include "datatypes/numbers.hpp"
#include "datatypes/program.hpp"
#include "datatypes/type.hpp"

namespace weft {

// Holds any product of two Counts, plus a few more Counts.
using Wide = __int128;

[[noreturn, gnu::cold]] void fail_displacement(Wide displacement);

// Throws unless the displacement fits a Count.
inline Count checked_displacement(Wide displacement) {
  if (static_cast<Count>(displacement) != displacement) fail_displacement(displacement);
  return static_cast<Count>(displacement);
}

inline Count checked_sum(Count a, Count b) {
  Count sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) fail_displacement(Wide{a} + b);
  return sum;
}

inline Count checked_product(Count a, Count b) {
  Count product = 0;
  if (__builtin_mul_overflow(a, b, &product)) fail_displacement(Wide{a} * b);
  return product;
}

// Makes a type map out of blocks of other types. Every overflow is caught here, so that code which
// walks a finished type need not check.
class TypeBuilder {
 public:
  // The most that the recipe will hold.
  struct Room {
    std::size_t arguments = 0;
    std::size_t numbers = 0;
    std::size_t types = 1;
    bool outlived = false;  // by its program, which is then kept apart
  };
  // `count` repetitions, `stride` bytes apart.
  struct Axis {
    Count count;
    Count stride;
  };

  TypeBuilder(Combiner combiner, Form form, Room room);

  // These write the recipe down. The first two return where the argument's values are.
  std::span<const Count> note(Argument::Role role, Numbers values);
  std::span<Count> note_room(Argument::Role role, std::size_t values);
  void note(Argument::Role role, Count value) { note_room(role, 1)[0] = value; }
  // Each type that is added is predefined, or is noted here, or has only parts that are.
  void note(const Type& member);

  // Appends `length` copies of `type`.
  void add(const Type& type, Count displacement, Count length);
  // Appends a grid of copies, whose innermost axis comes first.
  void add(const Type& type, Count displacement, std::span<const Axis> axes);
  // Each of the next three is all that is added to its type, and takes arrays that it has noted.
  void add_copy(const Type& type);
  // Displacements count `unit` bytes. `lengths` may have one value for all blocks.
  void add_list(const Type& type, std::span<const Count> displacements, Count unit,
                std::span<const Count> lengths);
  void add_members(std::span<const Count> displacements, std::span<const Count> lengths);

  // Replaces the bounds of what has been added.
  void resize(Count lb, Count extent);
  TypeRef finish();

  static TypeRef make_predefined(Basic basic);

 private:
  // The extremes of some displacements, if there are any.
  struct Range {
    void lower(Count value) { low = std::min(low, value), has_low = true; }
    void raise(Count value) { high = std::max(high, value), has_high = true; }

    Count low = INT64_MAX;
    Count high = INT64_MIN;
    bool has_low = false;
    bool has_high = false;
  };

  bool try_table(const Type& type, std::span<const Count> displacements, Count unit,
                 std::span<const Count> lengths);
  bool try_scalars(std::span<const Count> displacements, std::span<const Count> lengths);
  void add_part(Count copies, const Type& type);
  void add_bounds(const Type& type, Count lowest, Count highest);
  void add_signature(const Type& type, Wide copies);
  void add_step(const Type& type, Count displacement, Count length);
  void settle_bounds();

  Ref<Type> type_;
  void* program_room_;
  Argument* arguments_;
  Count* next_number_;
  const Type** members_;
  Range marked_;
  Range unmarked_;
  ProgramBuilder program_;
};

}  // namespace weft
