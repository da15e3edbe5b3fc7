#include "core/object/datatype.hpp"

#include "datatypes/constructors.hpp"

namespace weft {

static_assert(basic_count <= first_dynamic_index);

Datatype::Datatype(Basic basic) : type_(&predefined(basic)), name_(info_of(basic).name) {
  commit();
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
