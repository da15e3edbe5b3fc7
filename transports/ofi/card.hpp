#pragma once

#include <string>
#include <vector>

#include "core/runtime/modex.hpp"
#include "transports/ofi/keepalive.hpp"

namespace weft::ofi {

// What a rank publishes of its endpoint.
struct Card {
  void publish(Modex& modex) const;
  static Card of(PeerId peer, Modex& modex);

  bool has_endpoint() const { return !address.empty(); }

  // What all ranks must have in common, or why this one has no endpoint.
  std::string terms = "it has no adapter, or its WEFT_TRANSPORTS leaves out ofi";
  std::vector<std::byte> address{};
  KeepalivePorts keepalive{};  // in a job that spans hosts
};

}  // namespace weft::ofi
