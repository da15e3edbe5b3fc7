#pragma once

#include <memory>

#include "core/coll/collectives.hpp"
#include "core/coll/operations.hpp"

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
void run(Collectives& collectives, Operation operation);
// These may use the ShmCollective of the communicator.
void run(Collectives& collectives, const Barrier& call);
void run(Collectives& collectives, const Allreduce& call);
// These may take the short way between two ranks.
void run(Collectives& collectives, const Bcast& call);
void run(Collectives& collectives, const Reduce& call);
// The request may be done on return.
std::unique_ptr<Request> start(Collectives& collectives, Operation operation);
// Gives a persistent request, at rest. It sends nothing, unless the tags wrap.
std::unique_ptr<Request> prepare(Collectives& collectives, Operation operation);

// Blocks, as `run` does, among some ranks of a team.
void run_among(const Team& team, std::span<const int> members, int tag, Operation operation);

}  // namespace weft::coll
