#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/runtime/job.hpp"
#include "core/transport/tagged_transport.hpp"

namespace weft {

namespace ofi {
class ProviderEndpoint;
}

// A process's bid to use libfabric, which holds only if every rank of the job makes the same one.
class OfiBid {
 public:
  // Opens the best provider, if there is one, and publishes the outcome. Unless `any_provider` is
  // set, only one for an adapter on this host will do, and without an adapter nothing is loaded.
  OfiBid(Job& job, bool any_provider);
  ~OfiBid();

  // After the job's exchange. Gives every rank a transport, or none. It carries the ranks of this
  // host too if `within_host` is set.
  std::unique_ptr<TaggedTransport> conclude(bool within_host);
  // Why there was none.
  const std::string& refusal() const { return refusal_; }
  // Whether this host has hardware that the job then leaves unused.
  bool has_adapter() const { return has_adapter_; }

 private:
  Job& job_;
  std::unique_ptr<ofi::ProviderEndpoint> endpoint_;
  std::string refusal_;
  bool has_adapter_ = false;
};

// For weft-info: a line for libfabric, then one for each provider with whether it is usable.
std::vector<std::string> describe_ofi_providers();

}  // namespace weft
