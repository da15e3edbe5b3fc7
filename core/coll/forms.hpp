#pragma once

#include <memory>

#include "core/coll/operations.hpp"
#include "core/coll/team_state.hpp"
#include "core/p2p/request/request.hpp"

// The three ways to run an operation of core/coll/operations.hpp. None keeps a reference to the
// operation or to the lists that it borrows.
namespace weft::coll {

// Any operation, borrowed.
class Operation {
 public:
  template <class Call>
  Operation(const Call& call)  // NOLINT(google-explicit-constructor)
      : call_(&call), perform_([](const Subteam& subteam, const void* erased) {
          perform(subteam, *static_cast<const Call*>(erased));
        }) {}

  void operator()(const Subteam& subteam) const { perform_(subteam, call_); }

 private:
  const void* call_;
  void (*perform_)(const Subteam&, const void*);
};

// Blocks. If a step failed, it throws once this rank has taken all of its steps.
void run(TeamState& state, Operation operation);
// These may take the short way to a flat round in shared memory.
void run(TeamState& state, const Barrier& call);
void run(TeamState& state, const Allreduce& call);
// These may take the short way between two ranks.
void run(TeamState& state, const Bcast& call);
void run(TeamState& state, const Reduce& call);
// The request may be done on return.
std::unique_ptr<Request> start(TeamState& state, Operation operation);
// Gives a persistent request, at rest. It sends nothing, unless the tags wrap.
std::unique_ptr<Request> prepare(TeamState& state, Operation operation);

// Draws a persistent tag. Where those wrap, it blocks until the members know which are in use.
void reserve_tag(TeamState& state, ReservedTag& reserved);

// Blocks, as `run` does, among some ranks of a team.
void run_among(const Team& team, std::span<const int> members, int tag, Operation operation);

}  // namespace weft::coll
