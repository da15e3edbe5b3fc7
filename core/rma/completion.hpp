#pragma once

#include "core/p2p/request/request.hpp"
#include "core/rma/ordering.hpp"

namespace weft::rma {

// The request of MPI_Rput and its like. It is done when its last hold has been dropped; the call
// that makes it has the first.
class Completion final : public Request {
 public:
  void hold() { ++holds_; }
  // May destroy the request.
  void drop(const Error* cause = nullptr) {
    if (cause != nullptr && error() == nullptr) set_error(*cause);
    if (--holds_ > 0) return;
    fence_gets();
    complete();
  }

 private:
  Count holds_ = 1;
};

}  // namespace weft::rma
