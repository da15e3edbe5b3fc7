#pragma once

#include <compare>
#include <span>
#include <string_view>

#include "datatypes/count.hpp"
#include "transports/ofi/adapters.hpp"

namespace weft::ofi {

// Of libfabric.
struct Release {
  unsigned first = 0;
  unsigned second = 0;

  auto operator<=>(const Release&) const = default;
};
inline constexpr Release no_release{~0U, 0};

// Before this release, a claimed message of these lengths never arrives.
struct ClaimFault {
  Release mended{};
  Count shortest = 0;
  Count longest = 0;
};

// What Weft knows about a provider beyond what libfabric says of it.
struct Provider {
  std::string_view name;
  AdapterKind adapter = AdapterKind::none;  // it is a default where this is present
  std::string_view refusal = {};            // why it is never used
  bool over_ip = false;        // it listens on an address of one of the host's interfaces
  bool picks_adapter = false;  // its first offer stands for whichever adapter is nearest
  bool wakes = false;          // its completion queue's descriptor shows every arrival
  bool sizes_queue = false;    // its own size for that queue is the right one
  bool sends_when_polled = false;
  bool offloads_rma = false;  // the adapter carries it out, without its target's polls
  // For peers on its host it keeps a file in /dev/shm, until the endpoint is closed.
  bool shares_memory = false;
  // From this release on, it matches a message whose sender's address it is given only afterwards.
  Release learns_addresses = no_release;
  int address_batch = 1;  // more where each insertion walks the whole table
  ClaimFault claim_fault{};
  // As in TaggedLimits.
  bool matches_lazily = false;
  bool connects_to_receive = false;
  Count prompt = 2048;
  int unexpected = 0;
};

// In order of preference.
std::span<const Provider> known_providers();
// A provider with no row gets a cautious one, which is the last.
const Provider& provider_named(std::string_view name);

// These set the variables that providers read, except those that the user has set. The first comes
// before libfabric is loaded, and the second before it is used.
void prepare_environment(std::uint64_t job, int ranks, std::span<const Adapter> adapters,
                         bool uses_adapter);
void prepare_environment(Release release);

}  // namespace weft::ofi
