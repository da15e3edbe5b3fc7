#include "core/io/representation.hpp"

#include <unordered_map>

#include "datatypes/builder.hpp"
#include "datatypes/constructors.hpp"
#include "datatypes/walks.hpp"

namespace weft::io {
namespace {

// Makes a type again from its recipe, with a run of bytes for each scalar.
class Rebuilder {
 public:
  explicit Rebuilder(const Representation& representation) : representation_(representation) {}

  TypeRef layout_of(const Type& type) {
    for (const Type* each : types_in_recipe(type)) made_.emplace(each, rebuild(*each));
    return made_.at(&type);
  }

 private:
  TypeRef rebuild(const Type& type) {
    const Recipe& recipe = type.recipe();
    std::vector<const Type*> old;
    for (const Type* member : recipe.types) old.push_back(made_.at(member).get());
    const auto list = [&](std::size_t i) { return recipe.arguments[i].values; };
    const auto value = [&](std::size_t i) { return list(i).front(); };

    switch (recipe.combiner) {
      case Combiner::dup:
        return old[0];
      case Combiner::contiguous:
        return make_contiguous(value(0), *old[0]);
      case Combiner::vector:
        return make_vector(value(0), value(1), value(2), *old[0]);
      case Combiner::hvector:
        return make_hvector(value(0), value(1), value(2), *old[0]);
      case Combiner::indexed:
        return make_indexed(list(1), list(2), *old[0]);
      case Combiner::hindexed:
        return make_hindexed(list(1), list(2), *old[0]);
      case Combiner::indexed_block:
        return make_indexed_block(value(1), list(2), *old[0]);
      case Combiner::hindexed_block:
        return make_hindexed_block(value(1), list(2), *old[0]);
      case Combiner::struct_:
        return make_struct(list(1), list(2), old);
      case Combiner::resized:
        return make_resized(*old[0], value(0), value(1));
      case Combiner::subarray:
        return make_subarray(list(1), list(2), list(3), static_cast<Order>(value(4)), *old[0]);
      case Combiner::darray: {
        std::vector<Spread> dimensions;
        for (std::size_t i = 0; i < list(1).size(); ++i) {
          const Count block = list(3)[i];
          dimensions.push_back({list(1)[i], static_cast<Distribution>(list(2)[i]),
                                block == Argument::left_out ? std::nullopt : std::optional(block),
                                list(4)[i]});
        }
        return make_darray(list(0)[0], list(0)[1], dimensions, static_cast<Order>(value(5)),
                           *old[0]);
      }
      case Combiner::named:
      case Combiner::f90_real:
      case Combiner::f90_complex:
      case Combiner::f90_integer:
        break;
    }
    if (type.size() == 0) return &type;  // a marker of a bound
    return make_contiguous(representation_.size_of(type), predefined(Basic::byte));
  }

  const Representation& representation_;
  std::unordered_map<const Type*, TypeRef> made_;
};

}  // namespace

Representations::Representations() {
  for (const char* name : {"native", "internal", "external32"}) add(Representation(name));
}

const Representation& Representations::named(std::string_view name) const {
  if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
  // MPICH and Open MPI take these spellings too.
  if (name == "NATIVE") return named("native");
  if (name == "INTERNAL") return named("internal");
  if (name == "EXTERNAL32") return named("external32");
  fail(ErrorClass::unsupported_datarep, "no data representation is called '{}'", name);
}

void Representations::add(const Representation& representation) {
  if (by_name_.emplace(representation.name(), representation).second) return;
  fail(ErrorClass::dup_datarep, "there is already a data representation called '{}'",
       representation.name());
}

Count Representation::size_of(Basic basic) const {
  if (!sizer_) return external32() ? info_of(basic).external_size : info_of(basic).size;
  Count& size = sizes_[static_cast<std::size_t>(basic)];
  if (size == 0) {
    const Count answer = sizer_(basic);
    if (answer <= 0) {
      fail(ErrorClass::conversion, "the data representation '{}' gives {} an extent of {}", name_,
           info_of(basic).name, answer);
    }
    size = answer;
  }
  return size;
}

Count Representation::size_of(const Type& type) const {
  if (!sizer_ || type.size() == 0) return external32() ? type.external_size() : type.size();
  if (const auto scalar = sole_scalar(type)) {
    return checked_displacement(Wide{type.elements()} * size_of(*scalar));
  }
  std::unordered_map<const Type*, Count> sizes;
  for (const Type* each : types_in_signature(type)) {
    Count& size = sizes[each];
    if (sole_scalar(*each)) {
      size = size_of(*each);
      continue;
    }
    for (const Type::Part& part : each->parts()) {
      size = checked_displacement(size + Wide{part.copies} * sizes.at(part.type));
    }
  }
  return sizes.at(&type);
}

TypeRef Representation::layout_of(const Type& type) const {
  if (!sizer_ && !external32()) return &type;
  return Rebuilder(*this).layout_of(type);
}

}  // namespace weft::io
