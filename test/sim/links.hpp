#pragma once

#include <memory>

#include "core/transport/transport.hpp"
#include "test/sim/dice.hpp"

namespace weft::sim {

// The links of a whole job: rings within a host, and streams between hosts. Both cut packets, delay
// them and refuse them by chance.
class Links {
 public:
  explicit Links(World& world);
  ~Links();

  std::unique_ptr<Transport> rings(int rank);
  std::unique_ptr<Transport> streams(int rank);

  struct State;

 private:
  std::unique_ptr<State> state_;
};

}  // namespace weft::sim
