#pragma once

#include <chrono>
#include <memory>

#include "core/runtime/launchers/leader_tree.hpp"
#include "transports/tcp/tcp.hpp"

namespace weft {

// Takes its options from the settings, which may ask for none.
std::unique_ptr<LeaderTree> make_tcp_leader_tree(const HostLeader& self);
// The leaders have `patience` to connect.
std::unique_ptr<LeaderTree> make_tcp_leader_tree_with(const HostLeader& self,
                                                      const TcpOptions& options,
                                                      std::chrono::milliseconds patience);

}  // namespace weft
