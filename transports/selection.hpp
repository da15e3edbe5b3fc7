#pragma once

#include <memory>
#include <vector>

#include "core/transport/transport.hpp"
#include "transports/ofi/ofi.hpp"

namespace weft {

class Engine;

// The transports that WEFT_TRANSPORTS and the job's placement call for.
class TransportSelection {
 public:
  // Before the job's exchange. Opens only what some peer may use, which keeps a job on one host
  // off the network.
  explicit TransportSelection(Job& job);

  // After it. Throws if libfabric was to reach some ranks, and cannot.
  void add_to(Engine& engine);

 private:
  using Transports = std::vector<std::unique_ptr<Transport>>;

  Job& job_;
  Transports preferred_;  // to libfabric
  OfiBid bid_;
  bool has_bid_ = false;
  Transports fallbacks_;
  bool all_reached_;  // without libfabric
};

}  // namespace weft
