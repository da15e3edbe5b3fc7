#pragma once

#include <optional>

#include "core/p2p/match/matcher.hpp"
#include "core/p2p/match/team.hpp"
#include "core/rma/completion.hpp"
#include "core/rma/target.hpp"

namespace weft::rma {

// What the parts of a window's origin side share.
struct Origin {
  // A part of an operation is over.
  void end(Completion* completion, const Error* cause) {
    if (completion != nullptr) return completion->drop(cause);
    if (cause != nullptr && !failure) failure = *cause;
  }

  const Team team;
  const Epoch& epoch;
  std::optional<Error> failure{};  // the first of an operation that had no request
};

// Whether a provider matches the messages from this rank, and so may have RMA to it.
inline bool is_tagged(const Team& team, int rank) {
  const ExternalMatcher* external = team.matcher().external;
  return external != nullptr && external->matches_for(team.peer(rank));
}

inline Error outside_attached_memory(int rank) {
  return {ErrorClass::rma_range,
          text("an access lies outside the memory that rank {} has attached", rank)};
}

}  // namespace weft::rma
