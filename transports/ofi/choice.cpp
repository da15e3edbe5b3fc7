#include "transports/ofi/choice.hpp"

#include <algorithm>
#include <map>

#include "core/transport/tagged_transport.hpp"
#include "datatypes/text.hpp"

namespace weft::ofi {
namespace {

constexpr int least_tag_bits = 48;
constexpr Count least_largest = 4096;

// The lower, the better; the number of addresses if this one is not among them.
std::size_t place_of(const Offer& offer, const Wishes& wishes) {
  return static_cast<std::size_t>(std::ranges::find(wishes.addresses, offer.address) -
                                  wishes.addresses.begin());
}

std::string objection(const Offer& offer, const Provider& provider, const Wishes& wishes) {
  if (!provider.refusal.empty()) return std::string(provider.refusal);
  if (!wishes.any_provider && !wishes.is_default(provider)) {
    return "it drives no adapter here, and WEFT_TRANSPORTS is not set";
  }
  if (offer.tag_bits < least_tag_bits) {
    return text("its tags have {} bits, and {} are needed", offer.tag_bits, least_tag_bits);
  }
  const std::size_t needed = offer.tag_bits < TaggedLimits::wide_tag_bits ? 8 : 4;
  if (offer.data_bytes < needed) {
    return text("its completions carry {} bytes of data, and {} are needed", offer.data_bytes,
                needed);
  }
  if (offer.largest < least_largest) {
    return text("its messages hold {} bytes, and {} are needed", offer.largest, least_largest);
  }
  if (provider.over_ip && place_of(offer, wishes) == wishes.addresses.size()) {
    return "it has none of the addresses that this job may use";
  }
  return {};
}

// A domain has its device's name, perhaps with a suffix as in "rdmap0s6-rdm".
Adapter adapter_of(const Offer& offer, const Wishes& wishes) {
  const auto found = std::ranges::find_if(wishes.adapters, [&](const Adapter& adapter) {
    return offer.device == adapter.name || offer.device.starts_with(adapter.name + '-');
  });
  return found != wishes.adapters.end() ? *found : Adapter{.name = offer.device};
}

// Adapters that have no IP address are taken to be on one fabric.
bool share_network(const Offer& one, const Offer& other, const Wishes& wishes) {
  return one.address == other.address ||
         std::ranges::any_of(wishes.interfaces, [&](const net::Interface& interface) {
           return interface.subnet.address == one.address && other.address &&
                  interface.subnet.contains(*other.address);
         });
}

// The offers come in the order of their addresses. Of the adapters with the best link, the ranks of
// a host take turns at those nearest to them. They keep to one network, since there may be no route
// between two.
const Offer* choose_adapter(std::vector<const Offer*> offers, const Wishes& wishes) {
  const auto is_unwanted = [&](const Offer* offer) {
    return place_of(*offer, wishes) == wishes.addresses.size();
  };
  if (!is_unwanted(offers.front())) std::erase_if(offers, is_unwanted);
  const auto link_of = [&](const Offer* offer) { return adapter_of(*offer, wishes).link; };
  const Offer* fastest = std::ranges::max(offers, {}, link_of);
  std::erase_if(offers, [&](const Offer* offer) {
    return link_of(offer) < link_of(fastest) || !share_network(*fastest, *offer, wishes);
  });

  std::map<int, std::map<std::string, const Offer*>> by_distance;
  for (const Offer* offer : offers) {
    const Adapter adapter = adapter_of(*offer, wishes);
    by_distance[adapter.distance].emplace(adapter.name, offer);
  }
  const auto& nearest = by_distance.begin()->second;
  return std::next(nearest.begin(), static_cast<int>(wishes.local_rank % nearest.size()))->second;
}

Verdict judge_one(std::string_view name, std::span<const Offer> offers, const Wishes& wishes) {
  const Provider& provider = provider_named(name);
  std::string refusal = "libfabric does not offer it for the adapter here";
  std::vector<const Offer*> usable;
  for (const Offer& offer : offers) {
    if (offer.provider != name) continue;
    refusal = objection(offer, provider, wishes);
    if (refusal.empty()) usable.push_back(&offer);
  }
  if (usable.empty()) return {std::string(name), nullptr, refusal};
  if (provider.picks_adapter) return {std::string(name), usable.front(), {}};
  std::ranges::stable_sort(usable, {},
                           [&](const Offer* offer) { return place_of(*offer, wishes); });
  const bool has_adapters = provider.adapter != AdapterKind::none;
  return {std::string(name), has_adapters ? choose_adapter(usable, wishes) : usable.front(), {}};
}

}  // namespace

bool Wishes::is_default(const Provider& provider) const {
  return std::ranges::any_of(adapters, [&](const Adapter& adapter) {
    return adapter.kind == provider.adapter && (!adapter.software || any_verbs);
  });
}

bool Wishes::has_default() const {
  return std::ranges::any_of(known_providers(), [&](const auto& each) { return is_default(each); });
}

std::vector<Verdict> judge(std::span<const Offer> offers, const Wishes& wishes) {
  std::vector<Verdict> verdicts;
  for (const Provider& provider : known_providers()) {
    if (wishes.is_default(provider) ||
        std::ranges::count(offers, provider.name, &Offer::provider) > 0) {
      verdicts.push_back(judge_one(provider.name, offers, wishes));
    }
  }
  for (const Offer& offer : offers) {
    if (std::ranges::count(verdicts, offer.provider, &Verdict::provider) == 0) {
      verdicts.push_back(judge_one(offer.provider, offers, wishes));
    }
  }
  return verdicts;
}

}  // namespace weft::ofi
