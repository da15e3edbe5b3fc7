#include "datatypes/constructors.hpp"

#include <algorithm>
#include <array>
#include <boost/container/small_vector.hpp>
#include <limits>
#include <map>
#include <tuple>

#include "datatypes/builder.hpp"
#include "datatypes/error.hpp"

namespace weft {
namespace {

using Kind = TypeError::Kind;
using Role = Argument::Role;

// The constructors that programs call for each message are flattened: most of what the builder
// would decide at run time is then known.
using Axis = TypeBuilder::Axis;

void check_count(Count count) {
  if (count < 0) fail(Kind::count, "count {} is negative", count);
}

void check_length(Count length) {
  if (length < 0) fail(Kind::arg, "block length {} is negative", length);
}

// Constructors come in pairs: one measures in extents of the old type, the other in bytes.
struct Unit {
  Role role;
  Count bytes;
};
constexpr Unit in_bytes{Role::address, 1};
Unit in_extents(const Type& old) { return {Role::count, old.extent()}; }

[[gnu::flatten]] TypeRef strided(Combiner combiner, Form form, Count count, Count length,
                                 Count stride, Unit unit, const Type& old) {
  check_count(count);
  check_length(length);
  TypeBuilder builder(combiner, form, {3, 3});
  builder.note(Role::count, count);
  builder.note(Role::count, length);
  builder.note(unit.role, stride);
  builder.note(old);
  const Count step = count > 1 && length > 0 ? checked_product(stride, unit.bytes) : 0;
  builder.add(old, 0, std::array{Axis{length, old.extent()}, Axis{count, step}});
  return builder.finish();
}

// `lengths` is an array, or one length for all blocks.
[[gnu::flatten]] TypeRef listed(Combiner combiner, Form form, Numbers lengths,
                                Numbers displacements, Unit unit, const Type& old) {
  TypeBuilder builder(combiner, form, {3, 1 + lengths.size() + displacements.size()});
  builder.note(Role::count, std::ssize(displacements));
  const auto copies = builder.note(Role::count, lengths);
  const auto places = builder.note(unit.role, displacements);
  builder.note(old);
  if (combiner == Combiner::indexed_block || combiner == Combiner::hindexed_block) {
    check_length(copies[0]);
  }
  builder.add_list(old, places, unit.bytes, copies);
  return builder.finish();
}

// The indices taken from one dimension of an array: `blocks` blocks of `length`, `period` apart
// from `first` on, and then one of `rest`. All that are taken lie below `size`.
struct Selection {
  Count size;
  Count first;
  Count length;
  Count blocks = 1;
  Count period = 0;
  Count rest = 0;
};

// Selects from one dimension after another, starting with the innermost. What has been selected is
// a grid of copies of one type. Only a dimension with a rest needs a type of its own.
class ArraySelector {
 public:
  explicit ArraySelector(const Type& item) : cell_(&item), extent_(item.extent()) {}

  void select(const Selection& taken) {
    if (rest_ > 0) gather();
    const Count stride = std::exchange(extent_, checked_product(extent_, taken.size));
    displacement_ = checked_sum(displacement_, taken.first * stride);
    axes_.push_back({taken.length, stride});
    if (taken.blocks > 1) axes_.push_back({taken.blocks, taken.period * stride});
    if (taken.rest == 0) return;
    rest_ = taken.rest;
    rest_axis_ = axes_.size() - (taken.blocks > 1 ? 2 : 1);
    rest_displacement_ = displacement_ + taken.blocks * taken.period * stride;
  }

  TypeRef finish(TypeBuilder& builder) {
    builder.add(*cell_, displacement_, {axes_.data(), axes_.size()});
    if (rest_ > 0) {
      axes_[rest_axis_].count = rest_;
      builder.add(*cell_, rest_displacement_, {axes_.data(), rest_axis_ + 1});
    }
    builder.resize(0, extent_);
    return builder.finish();
  }

 private:
  void gather() {
    TypeBuilder builder(Combiner::resized, Form::plain, {.outlived = true});
    cell_ = finish(builder);
    axes_.clear();
    displacement_ = rest_ = 0;
  }

  TypeRef cell_;
  Count extent_;
  Count displacement_ = 0;
  boost::container::small_vector<Axis, 8> axes_;
  Count rest_ = 0;
  std::size_t rest_axis_ = 0;
  Count rest_displacement_ = 0;
};

// `selection_of(i)` is for the dimension that the program numbers so.
template <class Selections>
TypeRef select(TypeBuilder& builder, std::size_t dimensions, Order order, const Type& old,
               Selections selection_of) {
  builder.note(Role::order, static_cast<Count>(order));
  builder.note(old);
  ArraySelector selector(old);
  for (std::size_t i = 0; i < dimensions; ++i) {
    selector.select(selection_of(order == Order::c ? dimensions - 1 - i : i));
  }
  return selector.finish(builder);
}

void check_dimensions(std::size_t dimensions) {
  if (dimensions == 0) fail(Kind::arg, "an array has 0 dimensions, and needs at least 1");
}

void check_size(Count size, std::size_t dimension) {
  if (size < 0) fail(Kind::arg, "size {} of dimension {} is negative", size, dimension);
}

Count block_size_of(const Spread& spread, std::size_t dimension) {
  const Count fair_share = std::max<Count>(spread.size - 1, 0) / spread.processes + 1;
  if (spread.distribution == Distribution::none) {
    if (spread.processes == 1) return fair_share;
    fail(Kind::arg, "dimension {} is not distributed, but has {} processes", dimension,
         spread.processes);
  }
  const bool cyclic = spread.distribution == Distribution::cyclic;
  const Count size = spread.block_size.value_or(cyclic ? 1 : fair_share);
  if (size < 1) fail(Kind::arg, "block size {} of dimension {} is not positive", size, dimension);
  if (!cyclic && size < fair_share) {
    fail(Kind::arg, "{} blocks of {} do not cover the {} items of dimension {}", spread.processes,
         size, spread.size, dimension);
  }
  return size;
}

// Every distribution is a cyclic one with some block size.
Selection share_of(const Spread& spread, Count coordinate, std::size_t dimension) {
  check_size(spread.size, dimension);
  const Count length = block_size_of(spread, dimension);
  const Wide start = Wide{coordinate} * length;
  if (start >= spread.size) return {spread.size, 0, 0};
  const auto first = static_cast<Count>(start);
  const Count left = spread.size - first;
  if (Wide{spread.processes} * length >= left) return {spread.size, first, std::min(length, left)};
  const Count period = spread.processes * length;
  const Count rest = left % period;
  if (rest >= length) return {spread.size, first, length, left / period + 1, period};
  return {spread.size, first, length, left / period, period, rest};
}

void check_grid(Count processes, Count rank, std::span<const Spread> dimensions) {
  if (rank < 0 || rank >= processes) {
    fail(Kind::arg, "rank {} is not among {} processes", rank, processes);
  }
  Wide product = 1;
  for (std::size_t i = 0; i < dimensions.size() && product <= processes; ++i) {
    const Count along = dimensions[i].processes;
    if (along < 1) fail(Kind::arg, "dimension {} has {} processes, and needs at least 1", i, along);
    product *= along;
  }
  if (product != processes) {
    fail(Kind::arg, "the process grid's dimensions do not multiply to {}", processes);
  }
}

struct RealKind {
  Count precision;
  Count range;
  Basic real;
  Basic complex;
};

const RealKind& real_kind(std::optional<Count> precision, std::optional<Count> range) {
  using Limits = std::numeric_limits<long double>;
  static constexpr std::array<RealKind, 4> kinds{{
      {6, 37, Basic::real4, Basic::complex8},
      {15, 307, Basic::real8, Basic::complex16},
      {Limits::digits10, -Limits::min_exponent10, Basic::long_double, Basic::c_long_double_complex},
      {33, 4931, Basic::real16, Basic::complex32},
  }};
  if (!precision && !range) fail(Kind::arg, "precision and range are both MPI_UNDEFINED");
  for (const RealKind& kind : kinds) {
    if (precision.value_or(0) <= kind.precision && range.value_or(0) <= kind.range) return kind;
  }
  fail(Kind::arg, "no Fortran real has precision {} and range {}; the most is {} and {}",
       precision.value_or(0), range.value_or(0), kinds.back().precision, kinds.back().range);
}

const Type& fortran_kind(Combiner combiner, Basic basic, std::optional<Count> precision,
                         std::optional<Count> range) {
  static auto& types = *new std::map<std::tuple<Combiner, Count, Count>, TypeRef>;
  const Count p = precision.value_or(Argument::left_out);
  const Count r = range.value_or(Argument::left_out);
  TypeRef& type = types[{combiner, p, r}];
  if (!type) {
    TypeBuilder builder(combiner, Form::plain, {2, 2});
    if (combiner != Combiner::f90_integer) builder.note(Role::integer, p);
    builder.note(Role::integer, r);
    builder.add_copy(predefined(basic));
    type = builder.finish();
  }
  return *type;
}

}  // namespace

[[gnu::flatten]] TypeRef make_dup(const Type& old) {
  TypeBuilder builder(Combiner::dup, Form::plain, {});
  builder.note(old);
  builder.add_copy(old);
  return builder.finish();
}

[[gnu::flatten]] TypeRef make_contiguous(Count count, const Type& old, Form form) {
  check_count(count);
  TypeBuilder builder(Combiner::contiguous, form, {1, 1});
  builder.note(Role::count, count);
  builder.note(old);
  builder.add(old, 0, count);
  return builder.finish();
}

TypeRef make_vector(Count count, Count length, Count stride, const Type& old, Form form) {
  return strided(Combiner::vector, form, count, length, stride, in_extents(old), old);
}

TypeRef make_hvector(Count count, Count length, Count stride, const Type& old, Form form) {
  return strided(Combiner::hvector, form, count, length, stride, in_bytes, old);
}

TypeRef make_indexed(Numbers lengths, Numbers displacements, const Type& old, Form form) {
  return listed(Combiner::indexed, form, lengths, displacements, in_extents(old), old);
}

TypeRef make_hindexed(Numbers lengths, Numbers displacements, const Type& old, Form form) {
  return listed(Combiner::hindexed, form, lengths, displacements, in_bytes, old);
}

TypeRef make_indexed_block(Count length, Numbers displacements, const Type& old, Form form) {
  return listed(Combiner::indexed_block, form, {length}, displacements, in_extents(old), old);
}

TypeRef make_hindexed_block(Count length, Numbers displacements, const Type& old, Form form) {
  return listed(Combiner::hindexed_block, form, {length}, displacements, in_bytes, old);
}

[[gnu::flatten]] TypeRef make_struct(Numbers lengths, Numbers displacements,
                                     std::span<const Type* const> types, Form form) {
  TypeBuilder builder(Combiner::struct_, form, {3, 1 + 2 * types.size(), types.size()});
  builder.note(Role::count, std::ssize(types));
  const auto copies = builder.note(Role::count, lengths);
  const auto places = builder.note(Role::address, displacements);
  for (const Type* member : types) builder.note(*member);
  builder.add_members(places, copies);
  return builder.finish();
}

[[gnu::flatten]] TypeRef make_resized(const Type& old, Count lb, Count extent, Form form) {
  TypeBuilder builder(Combiner::resized, form, {2, 2});
  builder.note(Role::address, lb);
  builder.note(Role::address, extent);
  builder.note(old);
  builder.add_copy(old);
  builder.resize(lb, extent);
  return builder.finish();
}

[[gnu::flatten]] TypeRef make_subarray(Numbers sizes, Numbers subsizes, Numbers starts, Order order,
                                       const Type& old, Form form) {
  check_dimensions(sizes.size());
  TypeBuilder builder(Combiner::subarray, form, {5, 2 + 3 * sizes.size()});
  builder.note(Role::integer, std::ssize(sizes));
  const auto whole = builder.note(Role::count, sizes);
  const auto taken = builder.note(Role::count, subsizes);
  const auto first = builder.note(Role::count, starts);
  for (std::size_t i = 0; i < whole.size(); ++i) {
    check_size(whole[i], i);
    if (taken[i] < 0 || first[i] < 0 || first[i] > whole[i] - taken[i]) {
      fail(Kind::arg, "subsize {} from start {} does not lie within size {} of dimension {}",
           taken[i], first[i], whole[i], i);
    }
  }
  return select(builder, whole.size(), order, old, [&](std::size_t i) {
    return Selection{whole[i], first[i], taken[i]};
  });
}

TypeRef make_darray(Count processes, Count rank, std::span<const Spread> dimensions, Order order,
                    const Type& old, Form form) {
  const std::size_t count = dimensions.size();
  check_dimensions(count);
  check_grid(processes, rank, dimensions);
  TypeBuilder builder(Combiner::darray, form, {6, 4 + 4 * count});
  builder.note(Role::integer, {processes, rank, std::ssize(dimensions)});
  const auto sizes = builder.note_room(Role::count, count);
  const auto distributions = builder.note_room(Role::distribution, count);
  const auto block_sizes = builder.note_room(Role::block_size, count);
  const auto grid = builder.note_room(Role::integer, count);
  // The process grid is in row-major order, whatever the order of the array.
  boost::container::small_vector<Selection, 4> shares;
  Count ranks_per_index = processes;
  for (std::size_t i = 0; i < count; ++i) {
    const Spread& spread = dimensions[i];
    sizes[i] = spread.size;
    distributions[i] = static_cast<Count>(spread.distribution);
    block_sizes[i] = spread.block_size.value_or(Argument::left_out);
    grid[i] = spread.processes;
    ranks_per_index /= spread.processes;
    shares.push_back(share_of(spread, rank / ranks_per_index % spread.processes, i));
  }
  return select(builder, count, order, old, [&](std::size_t i) { return shares[i]; });
}

const Type& fortran_real(std::optional<Count> precision, std::optional<Count> range) {
  return fortran_kind(Combiner::f90_real, real_kind(precision, range).real, precision, range);
}

const Type& fortran_complex(std::optional<Count> precision, std::optional<Count> range) {
  return fortran_kind(Combiner::f90_complex, real_kind(precision, range).complex, precision, range);
}

const Type& fortran_integer(Count range) {
  Count size = 1;
  for (const Count digits : {2, 4, 9, 18, 38}) {
    if (range <= digits) {
      return fortran_kind(Combiner::f90_integer, match_size(TypeClass::integer, size), {}, range);
    }
    size *= 2;
  }
  fail(Kind::arg, "no Fortran integer has range {}; the most is 38", range);
}

bool is_fortran_kind(const Type& type) {
  const Combiner combiner = type.recipe().combiner;
  return combiner == Combiner::f90_real || combiner == Combiner::f90_complex ||
         combiner == Combiner::f90_integer;
}

Basic match_size(TypeClass type_class, Count size) {
  struct Members {
    const char* name;
    Basic first;
    Basic last;
  };
  static constexpr std::array<Members, 3> classes{{
      {"integer", Basic::integer1, Basic::integer16},
      {"real", Basic::real2, Basic::real16},
      {"complex", Basic::complex4, Basic::complex32},
  }};
  const Members& members = classes[static_cast<std::size_t>(type_class)];
  for (auto i = static_cast<int>(members.first); i <= static_cast<int>(members.last); ++i) {
    if (info_of(static_cast<Basic>(i)).size == size) return static_cast<Basic>(i);
  }
  fail(Kind::arg, "no Fortran {} type has size {}", members.name, size);
}

std::optional<Basic> pair_of(const Type& value, const Type& index) {
  for (auto i = static_cast<int>(Basic::float_int); i <= static_cast<int>(Basic::two_integer);
       ++i) {
    const BasicInfo& pair = info_of(static_cast<Basic>(i));
    if (value.name() == pair.value && index.name() == pair.index) return pair.basic;
  }
  return std::nullopt;
}

}  // namespace weft
