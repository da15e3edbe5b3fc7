#pragma once

#include "abi/bindings/frame/arguments.hpp"

// The names of communicators, datatypes and windows.
namespace weft::bindings {

void set_object_name(auto& object, std::string_view name) {
  object.set_name(std::string(cut_to(name, MPI_MAX_OBJECT_NAME)));
}

// Returns the name's length. The null handle has a name too.
template <class T, class Handle>
int write_object_name(char* out, Handle handle, Handle null, std::string_view null_name) {
  return write_string(out, handle == null ? null_name : object_of<T>(handle).name(),
                      MPI_MAX_OBJECT_NAME);
}

}  // namespace weft::bindings
