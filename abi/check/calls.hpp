#pragma once

#include "abi/bindings/transfers.hpp"
#include "abi/check/checks.hpp"
#include "abi/check/state.hpp"

// What the chapters' checks share.
namespace weft::bindings::checks {

using check::Access;
using check::BufferUse;
using check::checker;
using check::here;
using check::ledger;
using check::Mistake;
using check::Place;
using check::Signature;

// The guard, for a function that stands in for its binding and so already holds the lock.
template <class Body>
int serve(Blame owner, Body body) {
  try {
    body();
    return MPI_SUCCESS;
  } catch (const std::exception& caught) {
    note_failure(caught);
  }
  return raise_failure(current_call().name, owner);
}

inline bool name_has(std::string_view part) {
  return std::string_view(current_call().name).find(part) != std::string_view::npos;
}
inline bool makes_persistent_request() { return name_has("_init"); }

// A buffer argument that has been found valid.
struct TypedData {
  Signature signature() const { return checker().signatures.of(*type, data.bytes); }

  Data data;
  const Type* type = &predefined(Basic::byte);
};

inline TypedData typed_data(const void* buffer, Count count, MPI_Datatype datatype) {
  return {OneBlock{buffer, count, datatype}.data(sent), &type_for(count, datatype)};
}

inline Ref<BufferUse> new_buffer_use() { return make_ref<BufferUse>(checker().buffers, here()); }

// Enters a request that the call has just made.
check::Operation& track(MPI_Request handle, Ref<BufferUse> buffers = nullptr);
// Checks the buffers of an operation that begins, and watches those that it can.
void begin_use(BufferUse& buffers, bool blocks);

// Waits until all members have made this call too, for as long as that is safe. A non-blocking
// call gets the meeting instead.
std::unique_ptr<check::Agreements::Meeting> meet(check::Members* members, bool blocks,
                                                 check::CollectiveCall call = {});

// Reports a call whose two objects come from different sessions.
void check_sessions(const Group& one, const Group& other, std::optional<Place> maker);

template <class T>
std::optional<Place> maker_of(const T& object) {
  return ledger().maker_of(object.index(), is_live<T>);
}

}  // namespace weft::bindings::checks
