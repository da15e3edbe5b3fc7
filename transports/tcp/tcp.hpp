#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "core/runtime/job.hpp"
#include "core/transport/transport.hpp"

namespace weft {

struct TcpOptions {
  static TcpOptions from_settings();

  // Names and subnets, joined by commas, in order of preference; empty allows every interface.
  std::string interfaces;
  // How long another host may stay silent, and a new connection unproved.
  std::chrono::seconds timeout;
  // Of its addresses in the modex. Transports with different keys are apart.
  std::string_view key = "tcp";
};

// Takes its options from the settings.
std::unique_ptr<Transport> make_tcp_transport(Job& job);
std::unique_ptr<Transport> make_tcp_transport(Job& job, const TcpOptions& options);

}  // namespace weft
