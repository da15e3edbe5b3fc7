#pragma once

#include <sys/types.h>

#include <span>
#include <string>
#include <vector>

#include "transports/gateway/formats.hpp"

namespace weft::gateway {

// What a process gives its external peers so that they can connect to it.
struct GatewayContact {
  Destination destination;  // with no local socket if the process is not to use shared memory
  uid_t user = 0;
  // For messages only.
  std::string host;
  pid_t process = 0;

  std::vector<std::byte> write() const;
  // Empty if the bytes are damaged.
  static std::optional<GatewayContact> read(std::span<const std::byte> bytes);
};

}  // namespace weft::gateway
