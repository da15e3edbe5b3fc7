#pragma once

#include "transports/net/address.hpp"

// The names under which transports/ofi knows these.
namespace weft::tcp {

using net::Address, net::SocketAddress, net::host_interfaces, net::loopback, net::select_addresses;

}  // namespace weft::tcp
