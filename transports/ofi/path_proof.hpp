#pragma once

#include <memory>
#include <set>

#include "core/base/thread.hpp"
#include "core/runtime/host_map.hpp"
#include "transports/ofi/provider_endpoint.hpp"

namespace weft::ofi {

// The rank that `rank` pings at start-up. It is on the next host and one place further on, so that
// every host takes part, and so does every pair of adapters that neighbouring ranks use.
int partner_of(int rank, const HostMap& hosts);

// Pings some peers, and answers the pings of others until it is ended. It has a thread for that,
// because some providers block for as long as they cannot connect.
class PathProof {
 public:
  using Clock = std::chrono::steady_clock;

  PathProof(std::unique_ptr<ProviderEndpoint> endpoint, std::set<PeerId> partners);
  PathProof(const PathProof&) = delete;
  PathProof& operator=(const PathProof&) = delete;
  // Unless `end` was called, it closes the endpoint, or abandons one that is blocked.
  ~PathProof();

  // Whether their echoes have come in time. Throws if the provider has failed.
  bool await_echo(Clock::time_point deadline);
  // For when every rank has had its echo.
  std::unique_ptr<ProviderEndpoint> end();

 private:
  struct Shared;

  static void run(const std::shared_ptr<Shared>& shared, std::set<PeerId> awaited);

  std::shared_ptr<Shared> shared_;
  Thread thread_;
};

}  // namespace weft::ofi
