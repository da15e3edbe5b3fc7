#pragma once

#include <optional>

#include "transports/net/address.hpp"
#include "transports/ofi/providers.hpp"

struct fi_info;

namespace weft::ofi {

// One provider on one device, with the reliable tagged endpoints that Weft asks for.
struct Offer {
  std::string provider;
  std::string device;
  std::optional<net::Address> address;
  int tag_bits = 64;
  std::size_t data_bytes = 8;
  Count largest = 0;
  fi_info* info = nullptr;
};

struct Wishes {
  // Whether the provider is one to use with no word from the user.
  bool is_default(const Provider& provider) const;
  bool has_default() const;

  std::vector<Adapter> adapters;
  bool any_provider = false;  // not only the defaults
  bool any_verbs = false;     // a software device makes verbs a default too
  std::vector<net::Interface> interfaces{};
  std::vector<net::Address> addresses{};  // that the job may use, best first
  std::size_t local_rank = 0;
};

struct Verdict {
  std::string provider;
  const Offer* offer = nullptr;  // its best, or null if it is refused
  std::string refusal;
};

// One verdict on each provider that is offered or has its adapter present, in order of preference.
std::vector<Verdict> judge(std::span<const Offer> offers, const Wishes& wishes);

}  // namespace weft::ofi
