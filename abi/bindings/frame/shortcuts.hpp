#pragma once

#include "abi/bindings/frame/guard.hpp"

// A shortcut serves the usual case of a frequent call before the guard, from the C arguments. It
// never throws or blocks. Where anything is unusual or wrong it changes nothing and returns false,
// and the binding takes over. It runs only while the engine lock is biased to its thread.
namespace weft::bindings::shortcut {

[[gnu::always_inline]] inline Comm* live_comm(MPI_Comm handle) {
  return object_at<Comm>(index_of<Comm>(handle));
}

// The size of a buffer that `is_plain`, or else a negative number.
[[gnu::always_inline]] inline Count plain_bytes(const void* buffer, Count count,
                                                MPI_Datatype handle) {
  const Datatype* datatype = ObjectCache<Datatype>::find_quickly(handle);
  if (datatype == nullptr || count < 0 || !is_plain(buffer, count, *datatype)) [[unlikely]]
    return -1;
  return count * datatype->plain_size();
}

// The entry point stays on the stack, where a report of a hang looks for the call's name.
[[gnu::always_inline]] inline int without_tail_call(int code) {
  asm volatile("");
  return code;
}

}  // namespace weft::bindings::shortcut
