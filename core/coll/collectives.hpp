#pragma once

#include <memory>
#include <span>

#include "core/coll/team_state.hpp"
#include "core/p2p/request/request.hpp"
#include "datatypes/reduce.hpp"

namespace weft {

// What one communicator needs to run collectives. Making one sends nothing, and an operation that
// is under way holds its own references, so it may outlive this object.
//
// The operations here are those that the engine itself uses. They move plain bytes, block and
// throw on failure. On an intercommunicator they have MPI's meaning: what a process gets comes from
// the remote group. The program's operations are in core/coll/operations.hpp.
class Collectives : public coll::TeamState {
 public:
  // The teams may be on any lane. For an intercommunicator both have this process's one context
  // and its local rank; `remote` has the peers and ids of the other group, `local` of its own.
  explicit Collectives(const Team& team);
  Collectives(const Team& remote, const Team& local);
  ~Collectives();

  // Collectives within this process's own group. One side may use them without the other.
  Collectives& local() { return inter() ? *own_group_ : *this; }

  void barrier();
  // On an intercommunicator the sending group passes `weft::root` or `proc_null`.
  void bcast(void* buffer, Count bytes, int root_rank);
  // `mine` may be this rank's place in `all`.
  void allgather(const void* mine, void* all, Count bytes_each);
  // `all` gets `bytes[rank]` from each rank, one block after the other.
  void allgatherv(const void* mine, Count my_bytes, void* all, std::span<const Count> bytes);
  // `mine` may be `result`.
  void allreduce(const void* mine, void* result, Count count, Basic type, Builtin op);
  void alltoall(const void* out, void* in, Count bytes_each);
  // The blocks of each buffer follow one another.
  void alltoallv(const void* out, std::span<const Count> out_bytes, void* in,
                 std::span<const Count> in_bytes);

  // Starts an allgather. The request is the engine's own: it may be done on return, and it and
  // both buffers must stay until it is.
  std::unique_ptr<Request> iallgather(const void* mine, void* all, Count bytes_each);

 private:
  Collectives(const Team& team, Lane lane);

  std::unique_ptr<Collectives> own_group_;  // of an intercommunicator
};

// An allgather among some ranks of a team, on the team's own lane and with the caller's tag.
// `members` is the same list on each of them and holds the caller's rank; `all` is in its order.
void allgather_among(const Team& team, std::span<const int> members, int tag, const void* mine,
                     void* all, Count bytes_each);

}  // namespace weft
