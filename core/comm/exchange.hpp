#pragma once

#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/comm/comm.hpp"

// What the constructors of communicators share. Each process opens a context of its own choice and
// tells the others, so constructors in different threads or sessions never have to agree.
namespace weft {

// Stand in for a context's id in an exchange. No real id has lane bits.
inline constexpr ContextId no_room = 1;
inline constexpr ContextId no_member = 2;

// Null if this process is at the limit of communicators.
Ref<Context> open_context(const Process& process);
inline ContextId id_of(const Ref<Context>& context) { return context ? context->id() : no_room; }

// Both throw the limit's error if an id is `no_room`. No ids give null.
void require_room(ContextId id);
Ref<const ContextIds> checked_ids(std::vector<ContextId> by_rank);

// One value from each process of a communicator, by rank.
template <class T>
struct Gathered {
  static_assert(std::has_unique_object_representations_v<T>, "padding would be sent");

  explicit Gathered(const Comm& comm)
      : local(comm.size()), remote(comm.inter() ? comm.remote_size() : 0) {}

  std::vector<T> local;
  std::vector<T> remote;  // empty on an intracommunicator
};

template <class T>
Gathered<T> gather_from_all(Comm& comm, const T& mine) {
  Gathered<T> all(comm);
  comm.collectives().local().allgather(&mine, all.local.data(), sizeof(T));
  if (comm.inter()) comm.collectives().allgather(&mine, all.remote.data(), sizeof(T));
  return all;
}

// A twin of `parent` in the job's context, for a handle that is given before its exchange ends.
Ref<Comm> make_stand_in(const Comm& parent);

// The tag under which processes meet in `job_team`.
int tag_of(std::string_view label);

}  // namespace weft
