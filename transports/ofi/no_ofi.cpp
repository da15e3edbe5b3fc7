// Takes the place of the rest of this folder in a build without libfabric.

#include "transports/ofi/ofi.hpp"

namespace weft {

struct OfiBid::Opened {};

OfiBid::OfiBid(Job& job) : job_(job) {}

OfiBid::~OfiBid() = default;

void OfiBid::make(bool /*any_provider*/, bool /*within_host*/) {
  refusal_ = "Weft was built without it; build with libfabric-dev installed";
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
std::unique_ptr<TaggedTransport> OfiBid::conclude() {
  static_cast<void>(job_);
  return nullptr;
}

std::vector<std::string> describe_ofi_providers() { return {"Left out of this build"}; }

}  // namespace weft
