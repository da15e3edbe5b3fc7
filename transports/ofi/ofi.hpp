#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/runtime/job.hpp"
#include "core/transport/tagged_transport.hpp"

namespace weft {

// A process's bid to use libfabric, which holds only if every rank of the job makes the same one,
// and the fabric carries their first messages.
class OfiBid {
 public:
  explicit OfiBid(Job& job);
  ~OfiBid();

  // Before the job's exchange. Opens the best provider, if there is one, and publishes the outcome.
  // Unless `any_provider` is set, only one for an adapter on this host will do, and without an
  // adapter nothing is loaded. It is to carry the ranks of this host too if `within_host` is set.
  void make(bool any_provider, bool within_host);

  // After it. Collective, also over ranks that made no bid. Gives every rank a transport, or none.
  std::unique_ptr<TaggedTransport> conclude();
  // Why there was none.
  const std::string& refusal() const { return refusal_; }
  // Whether this process had an adapter or a provider, which the job then leaves unused.
  bool had_fabric() const { return had_fabric_; }

 private:
  struct Opened;

  Job& job_;
  std::unique_ptr<Opened> opened_;
  std::string refusal_;
  bool had_fabric_ = false;
};

// For weft-info: a line for libfabric, then one for each provider with whether it is usable.
std::vector<std::string> describe_ofi_providers();

}  // namespace weft
