#pragma once

#include <span>

#include "core/coll/operations.hpp"

namespace weft::coll {

// What an algorithm may need of a call in order to be right.
enum Property : unsigned {
  commutative = 1U << 0U,
  // Every rank knows that all blocks have one size, and they follow one another.
  regular = 1U << 1U,
  // The ranks span hosts, and some host has several.
  two_levels = 1U << 2U,
  // Reducing each host's operands first keeps the order that the operation needs.
  order_survives_hosts = 1U << 3U,
  // The ranks take turns on the cores of one host, so the sum of their work is what counts.
  oversubscribed = 1U << 4U,
  // A message costs copies, and next to no latency.
  one_host = 1U << 5U,
  // The operation is predefined, and shared memory can hold its operands.
  by_kernel = 1U << 6U,
  // The call blocks, and its ranks have flags in shared memory, or may get them. They are few, and
  // an operand is short.
  flat = 1U << 7U,
  // The same, with stages.
  staged = 1U << 8U,
  // The vector fits the cache line of a flag.
  tiny = 1U << 9U,
  // The ranks are on one host, yet each round takes as long as on a network.
  networked = 1U << 10U,
};

// All that the choice of an algorithm rests on. It is the same on every rank of a correct call.
struct Shape {
  int ranks;
  Count bytes;  // of the vector in a broadcast or reduction, else of the mean block
  unsigned properties;
};

inline constexpr unsigned in_shared_memory = flat | staged;

template <class Call>
struct Row {
  bool allows(const Shape& shape) const { return (shape.properties & needs) == needs; }

  const char* name;
  void (*algorithm)(const Subteam&, const Call&);
  unsigned needs = 0;
  // Whether it is the better choice than the rows below; null for always.
  bool (*suits)(const Shape&) = nullptr;
  // What a call by these messages counts towards making the shared memory.
  int worth = 1;
};

// The algorithms of an operation on one group. The first row that allows and suits a call is taken,
// and the last allows and suits all.
template <class Call>
std::span<const Row<Call>> table();

template <class Call>
Shape shape_of(const Subteam& subteam, const Call& call);

template <class Call>
const Row<Call>& select(const Shape& shape) {
  const Row<Call>* row = table<Call>().data();
  while (!row->allows(shape) || (row->suits != nullptr && !row->suits(shape))) ++row;
  return *row;
}

}  // namespace weft::coll
