#pragma once

#include <memory>
#include <vector>

#include "core/base/error.hpp"
#include "core/p2p/match/envelope.hpp"

namespace weft {

class Request;
class Team;

// A blocking probe, while it waits.
struct Probe {
  const Team& team;
  Pattern pattern;
  std::unique_ptr<Error> failure{};  // setting it ends the wait
};

// What a wait is for, as far as that can be told. Any one of these would end it.
struct Needs {
  std::vector<const Request*> requests{};
  Probe* probe = nullptr;
  // The wait has a deadline, or is for a process of another job, so it is never a deadlock.
  bool may_end_unaided = false;
};

}  // namespace weft
