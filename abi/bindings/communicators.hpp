#pragma once

#include <utility>

#include "abi/bindings/frame/handles.hpp"
#include "abi/world.hpp"

// For every chapter that makes or frees communicators.
namespace weft::bindings {

// Gives the program what `make` returns, and MPI_COMM_NULL if that is null or it throws.
template <class Make>
void construct(MPI_Comm& newcomm, Make make) {
  newcomm = MPI_COMM_NULL;
  newcomm = publish(make());
}

template <class Make>
void construct(MPI_Comm& newcomm, const Hints& hints, Make make) {
  construct(newcomm, [&] {
    Ref<Comm> comm = make();
    if (comm) comm->set_hints(hints);
    return comm;
  });
}

// Frees the handle, unless a delete callback fails, and returns what it named.
inline Ref<Comm> free_comm(MPI_Comm& handle) {
  Ref<Comm> comm = &object_of<Comm>(handle);
  if (comm->is_predefined()) {
    fail(ErrorClass::comm, "{} cannot be freed", find_constant<Comm>(handle)->name);
  }
  comm->close();
  if (comm == parent_comm) parent_comm = nullptr;
  comm->drop_handle();
  handle = MPI_COMM_NULL;
  return comm;
}

}  // namespace weft::bindings
