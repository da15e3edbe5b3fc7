#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "datatypes/dss/dss.hpp"

namespace weft::net {

// An IPv6 address, or an IPv4 one in its mapped form ::ffff:a.b.c.d.
struct Address {
  std::array<std::uint8_t, 16> bytes{};

  static std::optional<Address> parse(std::string_view written);
  bool is_v4() const;
  bool is_loopback() const;
  std::string text() const;
  bool operator==(const Address&) const = default;
};

inline constexpr Address loopback{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 255, 255, 127, 0, 0, 1}};

struct SocketAddress {
  Address address;
  std::uint16_t port = 0;

  // Empty for a family other than IPv4 and IPv6.
  static std::optional<SocketAddress> from(const sockaddr* native);
  sockaddr_storage native() const;
  std::string text() const;
};

// Endpoints come last in a buffer.
void pack_endpoints(dss::Buffer& buffer, std::span<const SocketAddress> endpoints);
std::vector<SocketAddress> unpack_endpoints(dss::Buffer& buffer);

struct Subnet {
  Address address;
  int prefix_bits = 128;  // of the mapped form

  // Reads "10.1.0.0/16", "fd00::/64" or one address.
  static std::optional<Subnet> parse(std::string_view written);
  bool contains(const Address& other) const;
};

// One address of a network interface.
struct Interface {
  std::string name;
  Subnet subnet;
};

// The addresses of the interfaces that are up. Link-local IPv6 ones are left out, because they
// mean nothing to another host without a scope.
std::vector<Interface> host_interfaces();

// The addresses that `wanted` selects, in its order: names and subnets joined by commas, or
// nothing for all. Throws if it selects none.
std::vector<Address> select_addresses(std::span<const Interface> interfaces,
                                      std::string_view wanted);

// The order in which to try the endpoints of a process on another host: first those on a subnet of
// this host. An address that this host has too, as a container bridge's often is, leads back here,
// so it is kept only if there is nothing else.
std::vector<SocketAddress> order_routes(std::vector<SocketAddress> offered,
                                        std::span<const Interface> own);

}  // namespace weft::net
