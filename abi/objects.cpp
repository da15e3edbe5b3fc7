#include "abi/objects.hpp"

#include <map>

#include "abi/process_state.hpp"
#include "datatypes/constructors.hpp"

namespace weft {

template <>
Ref<Datatype> make_predefined(Index index) {
  return index < basic_count ? make_ref<Datatype>(static_cast<Basic>(index)) : nullptr;
}

template <>
Ref<Errhandler> make_predefined(Index index) {
  using Action = Errhandler::Action;
  if (index > static_cast<Index>(Action::call_user)) return nullptr;
  // The last index is a second handler that returns, which leaves the rest to a C++ library.
  return make_ref<Errhandler>(std::min(static_cast<Action>(index), Action::return_code));
}

template <>
Ref<Group> make_predefined(Index index) {
  return index == Group::empty_index ? make_ref<Group>(make_ref<PeerList>(0, 0), nullptr) : nullptr;
}

// MPI_INFO_ENV starts with what the process knows of itself; start-up adds the rest.
template <>
Ref<Info> make_predefined(Index index) {
  return index == Info::environment_index ? make_ref<Info>(describe_process()) : nullptr;
}

template <>
Ref<Op> make_predefined(Index index) {
  return index < builtin_count ? make_ref<Op>(static_cast<Builtin>(index)) : nullptr;
}

Ref<Datatype> datatype_of(const Type& type) {
  if (const auto basic = type.name()) return &datatype_of(*basic);
  // Each call for the same Fortran kind must give the same handle.
  auto& fortran_kinds = process_wide<std::map<const Type*, Ref<Datatype>>>();
  Ref<Datatype> fresh;
  Ref<Datatype>& datatype = is_fortran_kind(type) ? fortran_kinds[&type] : fresh;
  if (!datatype) {
    datatype = make_ref<Datatype>(&type);
    datatype->commit();
  }
  return datatype;
}

ErrorOwner& null_file() {
  static ErrorOwner& owner = []() -> ErrorOwner& {
    Ref<ErrorOwner> made = make_ref<ErrorOwner>();
    made->set_errhandler(&errhandler_for(Errhandler::Action::return_code));
    return *made.detach();
  }();
  return owner;
}

}  // namespace weft
