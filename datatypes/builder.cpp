#include "datatypes/builder.hpp"

#include <algorithm>
#include <array>

#include "datatypes/error.hpp"
#include "datatypes/survey.hpp"

namespace weft {
namespace {

// A shorter list becomes steps, of which an enclosing type makes better use.
constexpr std::size_t fewest_surveyed_blocks = 9;
// Numbers within these can be multiplied and summed with no check.
constexpr Count moderate_length = Count{1} << 31;
constexpr Count moderate_displacement = Count{1} << 61;

bool is_moderate(Count displacement) {
  return displacement > -moderate_displacement && displacement < moderate_displacement;
}

Count length_of_block(std::span<const Count> lengths, std::size_t block) {
  const Count length = lengths[lengths.size() > 1 ? block : 0];
  if (length < 0) fail(TypeError::Kind::arg, "length {} of block {} is negative", length, block);
  return length;
}

void check_difference(Count a, Count b) {
  if (Count difference = 0; __builtin_sub_overflow(a, b, &difference)) {
    fail_displacement(Wide{a} - b);
  }
}

}  // namespace

Type::Type() = default;

Type::~Type() {
  Type* orphans = nullptr;
  release_members(orphans);
  while (orphans != nullptr) {
    const Ref<Type> orphan(std::exchange(orphans, orphans->next_orphan_), false);
    orphan->release_members(orphans);
  }
}

// Members that nothing else holds join the list of orphans, which takes over their references.
void Type::release_members(Type*& orphans) {
  program_.reset();  // Its bodies may lie in the members.
  for (const Type* member : std::exchange(recipe_.types, {})) {
    if (member->has_one_reference()) {
      auto* orphan = const_cast<Type*>(member);
      orphan->next_orphan_ = std::exchange(orphans, orphan);
    } else {
      intrusive_ptr_release(member);
    }
  }
}

void fail_displacement(Wide displacement) {
  fail(TypeError::Kind::arg, "a displacement or extent of {} bytes does not fit 64 bits",
       displacement);
}

// A signature has no more parts than the recipe has types.
TypeBuilder::TypeBuilder(Combiner combiner, Form form, Room room) {
  const std::size_t parts_at = ProgramBuilder::room_size;
  const std::size_t members_at = parts_at + room.types * sizeof(Type::Part);
  const std::size_t arguments_at = members_at + room.types * sizeof(void*);
  const std::size_t numbers_at = arguments_at + room.arguments * sizeof(Argument);
  type_ = new (Trailer{numbers_at + room.numbers * sizeof(Count)}) Type;
  program_room_ = room.outlived ? nullptr : type_->trailer<std::byte>();
  members_ = type_->trailer<const Type*>(members_at);
  arguments_ = type_->trailer<Argument>(arguments_at);
  next_number_ = type_->trailer<Count>(numbers_at);
  type_->parts_ = {type_->trailer<Type::Part>(parts_at), 0};
  type_->recipe_.combiner = combiner;
  type_->recipe_.form = form;
}

std::span<Count> TypeBuilder::note_room(Argument::Role role, std::size_t values) {
  const std::span<Count> room(std::exchange(next_number_, next_number_ + values), values);
  auto& arguments = type_->recipe_.arguments;
  new (arguments_ + arguments.size()) Argument{role, room};
  arguments = {arguments_, arguments.size() + 1};
  return room;
}

std::span<const Count> TypeBuilder::note(Argument::Role role, Numbers values) {
  const std::span<Count> room = note_room(role, values.size());
  values.copy_to(room.data());
  return room;
}

void TypeBuilder::note(const Type& member) {
  auto& types = type_->recipe_.types;
  intrusive_ptr_add_ref(members_[types.size()] = &member);
  types = {members_, types.size() + 1};
}

// The copies of `type` lie at displacements from `lowest` to `highest`. As in MPICH and Open MPI,
// a member's padding counts, so does a member without data, and a marker moves only its own bound.
[[gnu::always_inline]] inline void TypeBuilder::add_bounds(const Type& type, Count lowest,
                                                           Count highest) {
  const bool has_data = type.size_ > 0;
  if (has_data || type.name() != Basic::ub) {
    (type.lb_marked_ ? marked_ : unmarked_).lower(checked_sum(lowest, type.lb_));
  }
  if (has_data || type.name() != Basic::lb) {
    (type.ub_marked_ ? marked_ : unmarked_).raise(checked_sum(highest, type.ub_));
  }
  if (!has_data) return;
  Type& self = *type_;
  const Count low = checked_sum(lowest, type.true_lb_);
  const Count high = checked_sum(highest, type.true_ub_);
  self.true_lb_ = self.size_ == 0 ? low : std::min(self.true_lb_, low);
  self.true_ub_ = self.size_ == 0 ? high : std::max(self.true_ub_, high);
  check_difference(self.true_ub_, self.true_lb_);
  self.alignment_ = std::max(self.alignment_, type.alignment_);
}

[[gnu::always_inline]] inline void TypeBuilder::add_part(Count copies, const Type& type) {
  std::span<Type::Part>& parts = type_->parts_;
  if (!parts.empty() && parts.back().type == &type) {
    parts.back().copies += copies;
  } else {
    parts = {parts.data(), parts.size() + 1};
    parts.back() = {copies, &type};
  }
}

[[gnu::always_inline]] inline void TypeBuilder::add_signature(const Type& type, Wide copies) {
  Type& self = *type_;
  const auto n = static_cast<Count>(copies);
  Count bytes = 0;
  if (n != copies || __builtin_mul_overflow(n, type.size_, &bytes) ||
      bytes > INT64_MAX - self.size_) {
    fail(TypeError::Kind::count,
         "with {} copies of {} bytes, the datatype's size does not fit 64 bits", copies,
         type.size_);
  }
  if (self.size_ == 0) {
    self.basic_ = type.basic_;
  } else if (self.basic_ && self.basic_ != type.basic_) {
    self.basic_.reset();
  }
  self.size_ += bytes;
  self.external_size_ += n * type.external_size_;
  self.elements_ += n * type.elements_;
  // So a walk of the signature meets no more types than scalars, and the rows and planes from
  // which an array type is put together are not kept.
  const bool wraps = type.parts_.size() == 1;
  add_part(wraps ? n * type.parts_[0].copies : n, wraps ? *type.parts_[0].type : type);
}

[[gnu::always_inline]] inline void TypeBuilder::add_step(const Type& type, Count displacement,
                                                         Count length) {
  const Count first = displacement + type.true_lb_;
  if (type.contiguous_) return program_.add({.displacement = first, .size = length * type.size_});
  Step step = type.program().repeated(length, type.extent());
  step.displacement += first;
  program_.add(step);
}

void TypeBuilder::add(const Type& type, Count displacement, Count length) {
  if (length == 0) return;
  const Count last = checked_sum(displacement, checked_product(length - 1, type.extent()));
  add_bounds(type, std::min(displacement, last), std::max(displacement, last));
  if (type.size_ == 0) return;
  add_signature(type, length);
  add_step(type, displacement, length);
}

void TypeBuilder::add(const Type& type, Count displacement, std::span<const Axis> axes) {
  if (std::ranges::find(axes, 0, &Axis::count) != axes.end()) return;
  Count lowest = displacement;
  Count highest = displacement;
  Wide copies = 1;
  for (const auto& [count, stride] : axes) {
    const Count span = checked_product(count - 1, stride);
    Count& bound = span < 0 ? lowest : highest;
    bound = checked_sum(bound, span);
    if (copies <= INT64_MAX) copies *= count;
  }
  add_bounds(type, lowest, highest);
  if (type.size_ == 0) return;
  add_signature(type, copies);

  Step step = type.program().repeated(axes.front().count, axes.front().stride);
  step.displacement += displacement + type.true_lb_;
  for (const auto& [count, stride] : axes.subspan(1)) step = program_.repeat(step, count, stride);
  program_.add(step);
}

void TypeBuilder::add_copy(const Type& type) {
  add_bounds(type, 0, 0);
  if (type.size_ > 0) add_signature(type, 1);
  type_->program_ = type.program_;
}

// Takes the usual long list, whose numbers are moderate and whose blocks are not empty. Its program
// refers to the recipe's displacements.
[[gnu::noinline]] bool TypeBuilder::try_table(const Type& type,
                                              std::span<const Count> displacements, Count unit,
                                              std::span<const Count> lengths) {
  const Count extent = type.extent();
  const Count blocks = std::ssize(displacements);
  if (type.size_ == 0 || extent <= 0 || extent >= moderate_length / 2) return false;
  const Survey found = survey(displacements, lengths, unit == 1 ? extent : 1);
  if (found.shortest <= 0 || found.longest >= moderate_length || blocks >= moderate_length ||
      !is_moderate(found.lowest) || !is_moderate(found.highest)) {
    return false;
  }
  // Runs are worth joining if that leaves far fewer.
  if (type.contiguous_ && !found.evenly_spaced && found.joints >= blocks - blocks / 4) return false;
  const bool alike = found.shortest == found.longest;
  if (!alike && type.contiguous_ && found.joints == blocks - 1) return false;

  const Count lowest = checked_product(found.lowest, unit);
  add_bounds(type, lowest, checked_displacement(Wide{found.last_end} * unit - extent));
  add_signature(type, found.copies);
  const Places places{displacements, unit, lowest};
  if (!alike) {
    const Step entry{
        .stride = extent, .size = type.size_, .body = type.contiguous_ ? nullptr : &type.program()};
    type_->program_ = TableBuilder::of(places, entry, lengths);
    return true;
  }
  Step entry = type.program().repeated(found.longest, extent);
  if (!found.evenly_spaced) {
    type_->program_ = TableBuilder::of(places, entry);
    return true;
  }
  entry.displacement += displacements[0] * unit + type.true_lb_;
  program_.add(program_.repeat(entry, blocks, places[1] - places[0]));
  return true;
}

// The bounds and the signature are settled once for all blocks.
void TypeBuilder::add_list(const Type& type, std::span<const Count> displacements, Count unit,
                           std::span<const Count> lengths) {
  const std::size_t blocks = displacements.size();
  if (blocks >= fewest_surveyed_blocks && try_table(type, displacements, unit, lengths)) return;
  const Count extent = type.extent();
  Range range;
  Wide copies = 0;
  for (std::size_t i = 0; i < blocks; ++i) {
    const Count length = length_of_block(lengths, i);
    if (length == 0) continue;
    const Count first = checked_product(displacements[i], unit);
    const Count last = checked_sum(first, checked_product(length - 1, extent));
    range.lower(std::min(first, last));
    range.raise(std::max(first, last));
    copies += length;
  }
  if (copies == 0) return;
  add_bounds(type, range.low, range.high);
  if (type.size_ == 0) return;
  add_signature(type, copies);

  const auto for_each_block = [&](auto add_block) {
    for (std::size_t i = 0; i < blocks; ++i) {
      if (const Count length = length_of_block(lengths, i))
        add_block(displacements[i] * unit, length);
    }
  };
  if (!type.contiguous_ || blocks < TableBuilder::fewest_runs) {
    return for_each_block([&](Count first, Count length) { add_step(type, first, length); });
  }
  TableBuilder table(blocks);
  for_each_block([&](Count first, Count length) { table.add(first - range.low, length * extent); });
  type_->program_ = table.finish();
}

// Takes the usual struct, of predefined scalars and with moderate numbers, with no other checks.
bool TypeBuilder::try_scalars(std::span<const Count> displacements,
                              std::span<const Count> lengths) {
  const std::span<const Type* const> members = type_->recipe_.types;
  if (members.empty() || std::ssize(members) >= moderate_length / 64) return false;
  Count low = INT64_MAX;
  Count high = INT64_MIN;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const Type& member = *members[i];
    if (member.size_ == 0 || !member.parts_.empty() || lengths[i] <= 0 ||
        lengths[i] >= moderate_length || !is_moderate(displacements[i])) {
      return false;
    }
    low = std::min(low, displacements[i]);
    high = std::max(high, displacements[i] + lengths[i] * member.size_);
  }

  Type& self = *type_;
  unmarked_ = {low, high, true, true};
  self.true_lb_ = low;
  self.true_ub_ = high;
  const auto add_each = [&](auto add_run) {
    for (std::size_t i = 0; i < members.size(); ++i) {
      const Type& member = *members[i];
      const Count length = lengths[i];
      self.size_ += length * member.size_;
      self.external_size_ += length * member.external_size_;
      self.elements_ += length;
      self.alignment_ = std::max(self.alignment_, member.alignment_);
      add_part(length, member);
      add_run(displacements[i], length * member.size_);
    }
  };
  if (members.size() < TableBuilder::fewest_runs) {
    add_each([&](Count at, Count size) { program_.add({.displacement = at, .size = size}); });
  } else {
    TableBuilder table(members.size());
    add_each([&](Count at, Count size) { table.add(at - low, size); });
    self.program_ = table.finish();
  }
  if (self.parts_.size() == 1) self.basic_ = members[0]->basic_;
  return true;
}

void TypeBuilder::add_members(std::span<const Count> displacements,
                              std::span<const Count> lengths) {
  if (try_scalars(displacements, lengths)) return;
  program_.reserve(lengths.size());
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    add(*members_[i], displacements[i], length_of_block(lengths, i));
  }
}

void TypeBuilder::resize(Count lb, Count extent) {
  marked_ = {lb, checked_sum(lb, extent), true, true};
}

// An upper bound without a marker is padded, as that of a C struct is.
void TypeBuilder::settle_bounds() {
  Type& self = *type_;
  self.lb_marked_ = marked_.has_low;
  self.ub_marked_ = marked_.has_high;
  self.lb_ = marked_.has_low ? marked_.low : (unmarked_.has_low ? unmarked_.low : 0);
  const Count end = unmarked_.has_high ? unmarked_.high : 0;
  const auto padding = static_cast<Count>((Wide{self.lb_} - end) & (self.alignment_ - 1));
  self.ub_ = marked_.has_high ? marked_.high : checked_sum(end, padding);
  check_difference(self.ub_, self.lb_);
}

TypeRef TypeBuilder::finish() {
  Type& self = *type_;
  settle_bounds();
  if (!self.program_) {
    self.program_ = program_room_ != nullptr ? program_.finish(self.true_lb_, program_room_)
                                             : program_.finish(self.true_lb_);
  }
  self.single_run_ = self.size_ == 0 || self.program_->is_one_run();
  self.contiguous_ = self.size_ == 0 || (self.single_run_ && self.extent() == self.size_);
  self.sole_scalar_ = self.basic_ && info_of(*self.basic_).family != Family::pair;
  return std::move(type_);
}

TypeRef TypeBuilder::make_predefined(Basic basic) {
  const BasicInfo& info = info_of(basic);
  TypeBuilder builder(Combiner::named, Form::plain, {.types = 2});
  Type& self = *builder.type_;
  if (info.family == Family::pair) {
    // Sizes are powers of two, so the larger one is where C puts the second member.
    builder.add(predefined(info.value), 0, 1);
    builder.add(predefined(info.index), std::max(self.size_, predefined(info.index).size_), 1);
  } else if (info.family == Family::marker) {
    basic == Basic::lb ? builder.marked_.lower(0) : builder.marked_.raise(0);
  } else {
    self.size_ = self.true_ub_ = info.size;
    self.external_size_ = info.external_size;
    self.alignment_ = info.alignment;
    self.elements_ = 1;
    builder.unmarked_.raise(info.size);
    builder.program_.add({.size = info.size});
  }
  self.basic_ = basic;
  return builder.finish();
}

const Type& predefined(Basic basic) {
  static constinit std::array<const Type*, basic_count> types{};
  const Type*& type = types[static_cast<std::size_t>(basic)];
  if (type == nullptr) [[unlikely]] {
    type = TypeBuilder::make_predefined(basic).detach();
  }
  return *type;
}

}  // namespace weft
