#include "core/object/datatype.hpp"

#include <map>

#include "datatypes/constructors.hpp"

namespace weft {
namespace {

static_assert(basic_count <= first_dynamic_index);

// Each call for the same Fortran kind must give the same handle.
Ref<Datatype>& fortran_kind_slot(const Type& type) {
  static auto& slots = *new std::map<const Type*, Ref<Datatype>>;
  return slots[&type];
}

}  // namespace

Datatype::Datatype(Basic basic)
    : Object(Predefined{static_cast<Index>(basic)}),
      type_(&predefined(basic)),
      name_(info_of(basic).name) {
  commit();
}

Datatype* Datatype::make_predefined(Index index) {
  return index < basic_count ? new Datatype(static_cast<Basic>(index)) : nullptr;
}

Ref<Datatype> Datatype::of(const Type& type) {
  if (const auto basic = type.name()) return &of(*basic);
  Ref<Datatype> fresh;
  Ref<Datatype>& datatype = is_fortran_kind(type) ? fortran_kind_slot(type) : fresh;
  if (!datatype) {
    datatype = make_ref<Datatype>(&type);
    datatype->commit();
  }
  return datatype;
}

bool Datatype::permanent() const { return is_predefined() || is_fortran_kind(*type_); }

Ref<Datatype> Datatype::duplicate() {
  const Ref<Datatype> self(this);  // A copy callback may free the handle.
  auto result = make_ref<Datatype>(make_dup(*type_));
  if (committed_) result->commit();
  result->attributes_.copy_from(*result, *this, attributes_);
  return result;
}

void Datatype::free() {
  if (is_predefined()) fail(ErrorClass::type, "{} is predefined and cannot be freed", name_);
  if (permanent()) fail(ErrorClass::type, "a Fortran-kind type is predefined and cannot be freed");
  const Ref<Datatype> self(this);  // A delete callback may free the handle too.
  attributes_.clear(*this);
  drop_handle();
}

}  // namespace weft
