#pragma once

#include <map>

#include "core/object/op.hpp"

// Stand for MPI's predefined operations and datatypes, which the ABI layer holds.
namespace weft::testing {

template <class T, class Name>
T& predefined_object(Name name) {
  static std::map<Name, Ref<T>> made;
  if (!made[name]) made[name] = make_ref<T>(name);
  return *made[name];
}

inline Op& op_of(Builtin builtin) { return predefined_object<Op>(builtin); }
inline Datatype& datatype_of(Basic basic) { return predefined_object<Datatype>(basic); }

}  // namespace weft::testing
