#include "transports/ofi/choice.hpp"

#include <algorithm>

#include "core/transport/tagged_transport.hpp"
#include "datatypes/text.hpp"

namespace weft::ofi {
namespace {

constexpr int least_tag_bits = 48;
constexpr Count least_largest = 4096;

bool has_adapter(const Provider& provider, const Wishes& wishes) {
  return std::ranges::count(wishes.adapters, provider.adapter) > 0;
}

// The lower, the better; the number of addresses if this one is not among them.
std::size_t place_of(const Offer& offer, const Wishes& wishes) {
  return static_cast<std::size_t>(std::ranges::find(wishes.addresses, offer.address) -
                                  wishes.addresses.begin());
}

std::string objection(const Offer& offer, const Provider& provider, const Wishes& wishes) {
  if (!provider.refusal.empty()) return std::string(provider.refusal);
  if (!wishes.any_provider && !has_adapter(provider, wishes)) {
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

Verdict judge_one(std::string_view name, std::span<const Offer> offers, const Wishes& wishes) {
  const Provider& provider = provider_named(name);
  Verdict verdict{std::string(name), nullptr, "libfabric does not offer it for the adapter here"};
  for (const Offer& offer : offers) {
    if (offer.provider != name) continue;
    std::string against = objection(offer, provider, wishes);
    if (!against.empty()) {
      verdict.refusal = std::move(against);
    } else if (verdict.offer == nullptr ||
               (provider.over_ip && place_of(offer, wishes) < place_of(*verdict.offer, wishes))) {
      verdict.offer = &offer;
    }
  }
  if (verdict.offer != nullptr) verdict.refusal.clear();
  return verdict;
}

}  // namespace

std::vector<Verdict> judge(std::span<const Offer> offers, const Wishes& wishes) {
  std::vector<Verdict> verdicts;
  for (const Provider& provider : known_providers()) {
    if (has_adapter(provider, wishes) ||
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
