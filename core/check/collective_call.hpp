#pragma once

#include <optional>
#include <vector>

#include "core/check/type_signatures.hpp"
#include "datatypes/reduce.hpp"

namespace weft::check {

// What the members of a collective must agree on. A member leaves out what it does not know.
struct Terms {
  // A reduction's operation that the program has made.
  static constexpr int user_op = builtin_count;

  std::uint64_t kind = 0;
  std::optional<PeerId> root{};
  std::optional<int> op{};  // a Builtin, or `user_op`
  std::optional<Signature> each{};
  std::uint64_t counts = 0;  // a hash of those that all members give
  bool no_precede = false;
  bool no_succeed = false;
};

// Data that goes from one member to another, where the members' amounts may differ.
struct Block {
  PeerId peer;
  std::uint32_t number;  // tells apart the blocks between two members
  Signature signature;
};

struct CollectiveCall {
  Terms terms;
  std::vector<Block> out{};
  std::vector<Block> in{};
};

// The same for the names of one operation, as MPI_Bcast and MPI_Bcast_c.
std::uint64_t kind_of(std::string_view call);

// The first way in which two members' calls disagree.
std::optional<Finding> disagreement(const Terms& one, Place place, const Terms& other,
                                    Place other_place);

}  // namespace weft::check
