// Takes the place of the rest of this folder in a build without libfabric.

#include "transports/ofi/ofi.hpp"

namespace weft {

class ofi::ProviderEndpoint {};

OfiBid::OfiBid(Job& job, bool /*any_provider*/)
    : job_(job), refusal_("Weft was built without it; build with libfabric-dev installed") {}

OfiBid::~OfiBid() = default;

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
std::unique_ptr<TaggedTransport> OfiBid::conclude(bool /*within_host*/) {
  static_cast<void>(job_);
  return nullptr;
}

std::vector<std::string> describe_ofi_providers() { return {"Left out of this build"}; }

}  // namespace weft
