#include "datatypes/builder.hpp"

#include <algorithm>
#include <array>

#include "datatypes/error.hpp"

namespace weft {
namespace {

using Kind = TypeError::Kind;

void lower(std::optional<Wide>& bound, Wide value) {
  bound = std::min(bound.value_or(value), value);
}
void raise(std::optional<Wide>& bound, Wide value) {
  bound = std::max(bound.value_or(value), value);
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
  parts_.clear();  // The recipe holds these too, directly or not.
  for (TypeRef& member : recipe_.types) {
    if (member->has_one_reference()) {
      auto* orphan = const_cast<Type*>(member.detach());
      orphan->next_orphan_ = std::exchange(orphans, orphan);
    }
    member.reset();
  }
  recipe_.types.clear();
}

Count checked_displacement(Wide displacement) {
  if (displacement < INT64_MIN || displacement > INT64_MAX) {
    fail(Kind::arg, "a displacement or extent of {} bytes does not fit 64 bits", displacement);
  }
  return static_cast<Count>(displacement);
}

TypeBuilder::TypeBuilder() : type_(new Type) {}

void TypeBuilder::add(const Type& type, Wide displacement, Count length, Count count, Wide stride) {
  if (length == 0 || count == 0) return;

  const Count step = count > 1 ? checked_displacement(stride) : 0;
  const Wide across = checked_displacement(Wide{count - 1} * step);
  const Wide within = checked_displacement(Wide{length - 1} * type.extent());
  add_bounds(type, displacement + std::min<Wide>(across, 0) + std::min<Wide>(within, 0),
             displacement + std::max<Wide>(across, 0) + std::max<Wide>(within, 0));
  if (type.size_ == 0) return;

  add_signature(type, Wide{count} * length);
  program_.add_repeated(type.program().repeated(length, type.extent()),
                        static_cast<Count>(displacement + type.true_lb_), count, step);
}

// The copies of `type` lie at displacements from `lowest` to `highest`. As in MPICH and Open MPI,
// a member's padding counts, so does a member without data, and a marker moves only its own bound.
void TypeBuilder::add_bounds(const Type& type, Wide lowest, Wide highest) {
  if (type.name() != Basic::ub)
    lower((type.lb_marked_ ? marked_ : unmarked_).low, lowest + type.lb_);
  if (type.name() != Basic::lb)
    raise((type.ub_marked_ ? marked_ : unmarked_).high, highest + type.ub_);
  if (type.size_ == 0) return;
  lower(data_.low, lowest + type.true_lb_);
  raise(data_.high, highest + type.true_ub_);
  type_->true_lb_ = checked_displacement(data_.low.value_or(0));
  type_->true_ub_ = checked_displacement(data_.high.value_or(0));
  checked_displacement(Wide{type_->true_ub_} - type_->true_lb_);
  type_->alignment_ = std::max(type_->alignment_, type.alignment_);
}

void TypeBuilder::add_signature(const Type& type, Wide copies) {
  Type& self = *type_;
  if (copies > INT64_MAX || copies * type.size_ > INT64_MAX - self.size_) {
    fail(Kind::count, "with {} copies of {} bytes, the datatype's size does not fit 64 bits",
         copies, type.size_);
  }
  const auto n = static_cast<Count>(copies);
  self.basic_ = self.size_ == 0 || self.basic_ == type.basic_ ? type.basic_ : std::nullopt;
  self.size_ += n * type.size_;
  self.external_size_ += n * type.external_size_;
  self.elements_ += n * type.elements_;
  // So a walk of the signature meets no more types than scalars, and the rows and planes from
  // which an array type is put together are not kept.
  const bool wraps = type.parts_.size() == 1;
  const Type* part = wraps ? type.parts_[0].type.get() : &type;
  if (self.parts_.empty() || self.parts_.back().type != part) self.parts_.push_back({0, part});
  self.parts_.back().copies += wraps ? n * type.parts_[0].copies : n;
}

void TypeBuilder::resize(Count lb, Wide extent) { marked_ = {lb, lb + extent}; }

// An upper bound without a marker is padded, as that of a C struct is.
void TypeBuilder::settle_bounds() {
  Type& self = *type_;
  self.lb_marked_ = marked_.low.has_value();
  self.ub_marked_ = marked_.high.has_value();
  self.lb_ = checked_displacement(marked_.low.value_or(unmarked_.low.value_or(0)));
  const Wide end = unmarked_.high.value_or(0);
  const Wide padding = (self.lb_ - end) & (self.alignment_ - 1);
  self.ub_ = checked_displacement(marked_.high.value_or(end + padding));
  checked_displacement(Wide{self.ub_} - self.lb_);
}

TypeRef TypeBuilder::finish(Recipe recipe) {
  Type& self = *type_;
  settle_bounds();
  self.program_ = program_.finish(self.true_lb_);
  self.single_run_ = self.size_ == 0 || self.program_->is_one_run();
  self.contiguous_ = self.size_ == 0 || (self.single_run_ && self.extent() == self.size_);
  self.sole_scalar_ = self.basic_ && info_of(*self.basic_).family != Family::pair;
  self.recipe_ = std::move(recipe);
  return std::move(type_);
}

TypeRef TypeBuilder::make_predefined(Basic basic) {
  const BasicInfo& info = info_of(basic);
  TypeBuilder builder;
  Type& self = *builder.type_;
  if (info.family == Family::pair) {
    // Sizes are powers of two, so the larger one is where C puts the second member.
    builder.add(predefined(info.value), 0, 1);
    builder.add(predefined(info.index), std::max(self.size_, predefined(info.index).size_), 1);
  } else if (info.family == Family::marker) {
    (basic == Basic::lb ? builder.marked_.low : builder.marked_.high) = 0;
  } else {
    self.size_ = self.true_ub_ = info.size;
    self.external_size_ = info.external_size;
    self.alignment_ = info.alignment;
    self.elements_ = 1;
    builder.unmarked_.high = info.size;
    builder.program_.add({.size = info.size});
  }
  self.basic_ = basic;
  return builder.finish({});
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
