#pragma once

#include <vector>

#include "core/rma/ledger.hpp"
#include "core/rma/origin.hpp"

namespace weft::rma {

// Puts and gets by the fabric's RMA.
class FabricAccess {
 public:
  // There is a key for each rank that the fabric reaches and whose window is registered.
  FabricAccess(Origin& origin, FabricMemory& fabric, std::vector<std::optional<MemoryKey>> keys)
      : origin_(origin), fabric_(fabric), keys_(std::move(keys)) {}

  const RmaLimits& limits() const { return fabric_.limits(); }
  bool reaches(int rank) const { return keys_[rank].has_value(); }
  bool is_busy_with(int rank);

  // Moves the first bytes of `buffer`, and returns how many. With 0, the buffer cannot be used.
  Count transfer(bool outward, int rank, Count offset, std::span<std::byte> buffer,
                 Completion* completion);
  // No rank means all of them. Returns whether there was anything to wait for.
  bool settle(std::optional<int> rank, bool local);

 private:
  class Transfer;

  bool wait_for(Ledger& ledger, std::optional<int> rank);

  Origin& origin_;
  FabricMemory& fabric_;
  std::vector<std::optional<MemoryKey>> keys_;
  Ledger lending_;     // transfers that use the program's buffer
  Ledger delivering_;  // writes that have been copied
  int under_way_ = 0;
};

}  // namespace weft::rma
