#include "transports/net/address.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>

#include "core/base/error.hpp"
#include "core/base/words.hpp"

namespace weft::net {
namespace {

constexpr int v4_offset = 12;

bool is_link_local(const Address& address) { return Subnet{{{0xfe, 0x80}}, 10}.contains(address); }

std::string_view without_blanks(std::string_view word) {
  word.remove_prefix(std::min(word.find_first_not_of(" \t"), word.size()));
  return word.substr(0, word.find_last_not_of(" \t\r") + 1);
}

}  // namespace

std::optional<Address> Address::parse(std::string_view written) {
  const std::string terminated(written);
  Address address = loopback;
  if (inet_pton(AF_INET, terminated.c_str(), &address.bytes[v4_offset]) == 1) return address;
  if (inet_pton(AF_INET6, terminated.c_str(), address.bytes.data()) == 1) return address;
  return std::nullopt;
}

bool Address::is_v4() const {
  return std::equal(bytes.begin(), bytes.begin() + v4_offset, loopback.bytes.begin());
}

bool Address::is_loopback() const {
  return is_v4() ? bytes[v4_offset] == 127 : std::memcmp(&bytes, &in6addr_loopback, 16) == 0;
}

std::string Address::text() const {
  char written[INET6_ADDRSTRLEN];
  return inet_ntop(is_v4() ? AF_INET : AF_INET6, &bytes[is_v4() ? v4_offset : 0], written,
                   sizeof written);
}

std::optional<SocketAddress> SocketAddress::from(const sockaddr* native) {
  SocketAddress endpoint{loopback};
  if (native != nullptr && native->sa_family == AF_INET) {
    sockaddr_in v4;
    std::memcpy(&v4, native, sizeof v4);
    std::memcpy(&endpoint.address.bytes[v4_offset], &v4.sin_addr, sizeof v4.sin_addr);
    endpoint.port = ntohs(v4.sin_port);
  } else if (native != nullptr && native->sa_family == AF_INET6) {
    sockaddr_in6 v6;
    std::memcpy(&v6, native, sizeof v6);
    std::memcpy(endpoint.address.bytes.data(), &v6.sin6_addr, sizeof v6.sin6_addr);
    endpoint.port = ntohs(v6.sin6_port);
  } else {
    return std::nullopt;
  }
  return endpoint;
}

sockaddr_storage SocketAddress::native() const {
  sockaddr_storage storage{};
  if (address.is_v4()) {
    sockaddr_in v4{AF_INET, htons(port), {}, {}};
    std::memcpy(&v4.sin_addr, &address.bytes[v4_offset], sizeof v4.sin_addr);
    std::memcpy(&storage, &v4, sizeof v4);
  } else {
    const sockaddr_in6 v6{AF_INET6, htons(port), 0, std::bit_cast<in6_addr>(address.bytes), 0};
    std::memcpy(&storage, &v6, sizeof v6);
  }
  return storage;
}

std::string SocketAddress::text() const {
  return address.is_v4() ? weft::text("{}:{}", address.text(), port)
                         : weft::text("[{}]:{}", address.text(), port);
}

void pack_endpoints(dss::Buffer& buffer, std::span<const SocketAddress> endpoints) {
  for (const auto& [address, port] : endpoints) buffer.pack(std::span(address.bytes)).pack(port);
}

std::vector<SocketAddress> unpack_endpoints(dss::Buffer& buffer) {
  std::vector<SocketAddress> endpoints;
  while (buffer.unread() > 0) {
    buffer.unpack(std::span(endpoints.emplace_back().address.bytes));
    endpoints.back().port = buffer.unpack<std::uint16_t>();
  }
  return endpoints;
}

std::optional<Subnet> Subnet::parse(std::string_view written) {
  const std::size_t slash = written.find('/');
  const auto address = Address::parse(written.substr(0, slash));
  if (!address) return std::nullopt;
  if (slash == std::string_view::npos) return Subnet{*address};
  const int width = address->is_v4() ? 32 : 128;
  const auto bits = parse_integer(written.substr(slash + 1));
  if (!bits || *bits < 0 || *bits > width) return std::nullopt;
  return Subnet{*address, static_cast<int>(*bits) + 128 - width};
}

bool Subnet::contains(const Address& other) const {
  const auto [mine, theirs] =
      std::mismatch(address.bytes.begin(), address.bytes.end(), other.bytes.begin());
  if (mine == address.bytes.end()) return true;
  const auto equal_bits = 8 * (mine - address.bytes.begin()) +
                          std::countl_zero(static_cast<std::uint8_t>(*mine ^ *theirs));
  return equal_bits >= prefix_bits && address.is_v4() == other.is_v4();
}

std::vector<Interface> host_interfaces() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) fail_system("list the network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  std::vector<Interface> found;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const auto own = SocketAddress::from(entry->ifa_addr);
    const auto mask = SocketAddress::from(entry->ifa_netmask);
    if (!own || !mask || !(entry->ifa_flags & IFF_UP) || is_link_local(own->address)) continue;
    int prefix_bits = 128;
    for (int i = own->address.is_v4() ? v4_offset : 0; i < 16; ++i)
      prefix_bits -= 8 - std::popcount(mask->address.bytes[i]);
    found.push_back({entry->ifa_name, {own->address, prefix_bits}});
  }
  return found;
}

std::vector<Address> select_addresses(std::span<const Interface> interfaces,
                                      std::string_view wanted) {
  std::vector<Address> selected;
  const auto select = [&](auto&& matches) {
    for (const Interface& interface : interfaces) {
      const Address& address = interface.subnet.address;
      if (matches(interface) && std::count(selected.begin(), selected.end(), address) == 0)
        selected.push_back(address);
    }
  };
  if (wanted.empty()) {
    select([](const Interface&) { return true; });
    return selected;
  }
  for (const std::string_view piece : split(wanted, ',')) {
    const std::string_view word = without_blanks(piece);
    const auto subnet = Subnet::parse(word);
    if (!subnet && word.find('/') != std::string_view::npos)
      fail(ErrorClass::arg, "WEFT_INTERFACE={}: {} is not a subnet such as 10.1.0.0/16", wanted,
           word);
    select([&](const Interface& interface) {
      return subnet ? subnet->contains(interface.subnet.address) : interface.name == word;
    });
  }
  if (selected.empty()) {
    std::string present;
    for (const Interface& interface : interfaces)
      present += text(" {} ({})", interface.name, interface.subnet.address.text());
    fail(ErrorClass::arg, "WEFT_INTERFACE={} matches no interface that is up; this host has{}",
         wanted, present.empty() ? " none" : present.c_str());
  }
  return selected;
}

std::vector<SocketAddress> order_routes(std::vector<SocketAddress> offered,
                                        std::span<const Interface> own) {
  const auto any_own = [&](auto&& test) { return std::any_of(own.begin(), own.end(), test); };
  const auto leads_back = [&](const SocketAddress& endpoint) {
    return endpoint.address.is_loopback() ||
           any_own([&](const Interface& mine) { return mine.subnet.address == endpoint.address; });
  };
  if (!std::all_of(offered.begin(), offered.end(), leads_back)) std::erase_if(offered, leads_back);
  std::stable_partition(offered.begin(), offered.end(), [&](const SocketAddress& endpoint) {
    return any_own([&](const Interface& mine) { return mine.subnet.contains(endpoint.address); });
  });
  return offered;
}

}  // namespace weft::net
