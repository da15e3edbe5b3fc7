#pragma once

#include <concepts>
#include <cstddef>
#include <limits>
#include <span>
#include <string_view>
#include <utility>

#include "abi/bindings/frame/handles.hpp"
#include "abi/bindings/frame/strings.hpp"

// Checks and conversions of everything but handles. `name` is the parameter's, for the message.

namespace weft::bindings {

// Outputs

template <class T>
T& output(T* pointer, const char* name) {
  return *required(pointer, name);
}

// A `void*` parameter that really points to a pointer.
inline void*& address_output(void* pointer, const char* name) {
  return output(static_cast<void**>(pointer), name);
}

// Stores a count, or MPI_UNDEFINED if the output cannot hold it.
template <std::integral Out>
void store_or_undefined(Out& out, Count value) {
  out = std::in_range<Out>(value) ? static_cast<Out>(value) : MPI_UNDEFINED;
}

// Stores a count, or throws if the output cannot hold it.
template <std::integral Out>
void store_exactly(Out& out, Count value, const char* name) {
  if (!std::in_range<Out>(value)) {
    fail(ErrorClass::value_too_large, "{} is {}, which needs the large-count form", name, value);
  }
  out = static_cast<Out>(value);
}

// Counts and arrays

inline Count checked_count(Count count, const char* name) {
  if (count < 0) [[unlikely]]
    fail(ErrorClass::count, "{} {} is negative", name, count);
  return count;
}

// The caller's array, which may be null if it is empty.
template <class T>
std::span<T> array_of(T* first, Count length, const char* name) {
  if (length < 0) [[unlikely]]
    fail(ErrorClass::arg, "the length {} of {} is negative", length, name);
  return {length > 0 ? required(first, name) : first, static_cast<std::size_t>(length)};
}

// Tags and ranks. The results are in the engine's numbering.

inline int checked_tag(int tag, const char* name) {
  static_assert(tag_upper_bound == std::numeric_limits<int>::max());
  if (tag < 0) [[unlikely]]
    fail(ErrorClass::tag, "{} {} is negative", name, tag);
  return tag;
}

inline int tag_pattern(int tag, const char* name) {
  return tag == MPI_ANY_TAG ? any_tag : checked_tag(tag, name);
}

inline bool is_rank(int rank, int size) {
  return static_cast<unsigned>(rank) < static_cast<unsigned>(size);
}

[[noreturn, gnu::cold]] inline void fail_rank(ErrorClass error_class, const char* name, int rank,
                                              int size) {
  fail(error_class, "{} {} is not among the ranks 0 to {}", name, rank, size - 1);
}

inline int checked_rank(int rank, int size, const char* name = "rank") {
  if (!is_rank(rank, size)) [[unlikely]]
    fail_rank(ErrorClass::rank, name, rank, size);
  return rank;
}

// A rank or `proc_null`.
inline int destination_of(int rank, int size, const char* name = "dest") {
  if (is_rank(rank, size)) [[likely]]
    return rank;
  if (rank != MPI_PROC_NULL) fail_rank(ErrorClass::rank, name, rank, size);
  return proc_null;
}

// A rank, `proc_null` or `any_source`.
inline int source_of(int rank, int size) {
  return rank == MPI_ANY_SOURCE ? any_source : destination_of(rank, size, "source");
}

// A rank; on an intercommunicator also `root` or `proc_null`.
inline int root_of(int rank, const Comm& comm) {
  if (is_rank(rank, comm.remote_size())) [[likely]]
    return rank;
  if (!comm.inter() || (rank != MPI_ROOT && rank != MPI_PROC_NULL)) {
    fail_rank(ErrorClass::root, "root", rank, comm.remote_size());
  }
  return rank == MPI_ROOT ? root : proc_null;
}

// From the engine's numbering to the program's. `undefined` is the same in every ABI.
inline int rank_for_program(int rank) {
  static_assert(undefined == MPI_UNDEFINED);
  if (rank >= 0) [[likely]]
    return rank;
  if (rank == proc_null) return MPI_PROC_NULL;
  return rank == any_source ? MPI_ANY_SOURCE : rank;
}

inline int tag_for_program(int tag) { return tag == any_tag ? MPI_ANY_TAG : tag; }

// Buffers

inline bool is_in_place(const void* buffer) { return buffer == MPI_IN_PLACE; }

// The type map of a datatype that may be used to communicate.
inline const Type& committed_type(const Datatype& datatype) {
  if (!datatype.committed()) [[unlikely]] {
    fail(ErrorClass::type, "datatype {:#x} has not been committed",
         bits_of<Datatype>(handle_of(datatype)));
  }
  return datatype.type();
}

// Throws for MPI_IN_PLACE, and for a null buffer that has data at address zero.
[[gnu::cold]] void check_odd_buffer(const void* buffer, Count count, const Type& type);

// One comparison finds null, and MPI_IN_PLACE whether it is 1 or -1.
inline bool is_odd(const void* buffer) { return reinterpret_cast<std::uintptr_t>(buffer) + 1 <= 2; }

inline void check_buffer(const void* buffer, Count count, const Type& type) {
  if (is_odd(buffer)) [[unlikely]]
    check_odd_buffer(buffer, count, type);
}

// Whether the data is `count * datatype.plain_size()` bytes at `buffer`, with nothing to check.
[[gnu::always_inline]] inline bool is_plain(const void* buffer, Count count,
                                            const Datatype& datatype) {
  return datatype.plain_size() != 0 && count <= INT32_MAX && !is_odd(buffer);
}

[[gnu::noinline]] inline Data any_data_of(const void* buffer, Count count,
                                          const Datatype& datatype) {
  const Type& type = committed_type(datatype);
  check_buffer(buffer, count, type);
  return describe(buffer, count, type);
}

// `count` has been checked.
[[gnu::always_inline, gnu::flatten]] inline Data data_of(const void* buffer, Count count,
                                                         const Datatype& datatype) {
  if (is_plain(buffer, count, datatype)) [[likely]]
    return raw_bytes(buffer, count * datatype.plain_size());
  return any_data_of(buffer, count, datatype);
}

// Statuses. A binding sees one that is ignored as null.

inline MPI_Status* wanted_status(MPI_Status* status, const char* name) {
  return status == MPI_STATUS_IGNORE ? nullptr : required(status, name);
}

inline MPI_Status* wanted_statuses(MPI_Status* statuses, const char* /*name*/) {
  return statuses == MPI_STATUSES_IGNORE ? nullptr : statuses;
}

template <class MaybeConstStatus>
MaybeConstStatus& given_status(MaybeConstStatus* status, const char* name) {
  if (status == MPI_STATUS_IGNORE) fail(ErrorClass::arg, "{} may not be MPI_STATUS_IGNORE", name);
  return *required(status, name);
}

// Leaves MPI_ERROR alone, as every call must that completes a single operation.
inline void write_status(MPI_Status* out, const Status& status) {
  if (out == nullptr) return;
  out->MPI_SOURCE = rank_for_program(status.source);
  out->MPI_TAG = tag_for_program(status.tag);
  Abi::store(*out, status.bytes, status.cancelled);
}

}  // namespace weft::bindings
