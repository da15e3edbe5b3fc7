#include "transports/ofi/ofi.hpp"

#include <algorithm>
#include <map>

#include "core/base/error.hpp"
#include "core/base/settings.hpp"
#include "core/base/words.hpp"
#include "core/p2p/protocol/tagged/tag_layout.hpp"
#include "core/runtime/modex.hpp"
#include "datatypes/dss/dss.hpp"
#include "transports/ofi/provider_endpoint.hpp"

namespace weft {
namespace ofi {
namespace {

constexpr std::string_view card_key = "ofi";

struct Card {
  std::string terms;  // what all ranks must have in common, or why this one has no endpoint
  std::vector<std::byte> address;
  std::string ip;  // of a provider over IP

  void publish(Modex& modex) const {
    dss::Buffer buffer;
    buffer.pack(terms).pack(address).pack(ip);
    modex.put(Space::runtime, card_key, buffer.bytes());
  }

  static Card of(PeerId peer, Modex& modex) {
    const auto bytes = modex.get(peer, Space::runtime, card_key);
    if (!bytes) return {"it has no adapter, or its WEFT_TRANSPORTS leaves out ofi", {}, {}};
    dss::Buffer buffer(*bytes);
    return {buffer.unpack<std::string>(), buffer.unpack_vector<std::byte>(),
            buffer.unpack<std::string>()};
  }
};

// A job on one host stays on loopback. Other jobs have no use for it, unless there is nothing else.
std::vector<net::Address> addresses_for(bool one_host) {
  if (one_host) return {net::loopback};
  std::vector<net::Address> addresses =
      net::select_addresses(net::host_interfaces(), settings().interface);
  std::ranges::stable_partition(addresses, [](const auto& each) { return !each.is_loopback(); });
  return addresses;
}

std::string nothing_offered(const Library& library) {
  const std::string_view filter = environment("FI_PROVIDER");
  return text("libfabric {} has no provider of reliable tagged messages{}{}", library.version(),
              filter.empty() ? "" : " within FI_PROVIDER=", filter);
}

// Throws with what was tried if no provider opens.
std::unique_ptr<ProviderEndpoint> open_best(const Wishes& wishes, Card& card) {
  const auto library = std::make_shared<const Library>();
  std::string tried;
  for (auto& [provider, offer, refusal] : judge(library->offers(), wishes)) {
    try {
      if (offer != nullptr) {
        auto endpoint = std::make_unique<ProviderEndpoint>(library, *offer);
        card = {
            text("{} (protocol {}.{}, address format {}, {}-bit tags, messages to {} bytes)",
                 provider, offer->info->ep_attr->protocol, offer->info->ep_attr->protocol_version,
                 offer->info->addr_format, offer->tag_bits, offer->largest),
            endpoint->address(),
            provider_named(provider).over_ip && offer->address ? offer->address->text() : ""};
        return endpoint;
      }
    } catch (const Error& error) {
      refusal = error.what();
    }
    tried += text("{}{}: {}", tried.empty() ? "" : "; ", provider, refusal);
  }
  throw Error(ErrorClass::other, tried.empty() ? nothing_offered(*library) : tried);
}

// Every rank reads the same cards, and so comes to the same conclusion.
std::string find_disagreement(const Job& job) {
  const Card first = Card::of(0, job.modex());
  std::map<std::string, HostId> hosts_by_ip;
  for (PeerId peer = 0; peer < static_cast<PeerId>(job.placement().size); ++peer) {
    const Card card = Card::of(peer, job.modex());
    if (card.address.empty()) return text("rank {} has no provider: {}", peer, card.terms);
    if (card.terms != first.terms) {
      return text("rank 0 has {}, but rank {} has {}", first.terms, peer, card.terms);
    }
    if (card.ip.empty()) continue;
    const HostId host = job.host_of(peer);
    if (hosts_by_ip.try_emplace(card.ip, host).first->second != host) {
      return text("two hosts have the address {}; choose another with WEFT_INTERFACE", card.ip);
    }
  }
  return {};
}

}  // namespace
}  // namespace ofi

OfiBid::OfiBid(Job& job, bool any_provider) : job_(job) {
  ofi::Wishes wishes{
      .adapters = ofi::find_adapters(), .any_provider = any_provider, .addresses = {}};
  has_adapter_ = !wishes.adapters.empty();
  if (!any_provider && !has_adapter_) return;
  wishes.addresses = ofi::addresses_for(job.on_one_host());
  ofi::Card card;
  try {
    if (job.placement().size > 1 << tagged::TagLayout::source_bits) {
      fail(ErrorClass::other, "the job has more than {} ranks",
           1 << tagged::TagLayout::source_bits);
    }
    ofi::prepare_environment(job.placement().job, has_adapter_);
    const ofi::SignalKeeper keeper;
    endpoint_ = ofi::open_best(wishes, card);
  } catch (const Error& error) {
    card.terms = error.what();
  }
  card.publish(job.modex());
}

OfiBid::~OfiBid() = default;

std::unique_ptr<TaggedTransport> OfiBid::conclude(bool within_host) {
  refusal_ = ofi::find_disagreement(job_);
  const ofi::SignalKeeper keeper;
  if (!refusal_.empty()) {
    endpoint_.reset();
    return nullptr;
  }
  for (PeerId peer = 0; peer < static_cast<PeerId>(job_.placement().size); ++peer) {
    endpoint_->add_peer(ofi::Card::of(peer, job_.modex()).address,
                        peer != job_.self() && (within_host || !job_.shares_host(peer)));
  }
  return std::move(endpoint_);
}

std::vector<std::string> describe_ofi_providers() try {
  const ofi::Wishes wishes{ofi::find_adapters(), true, ofi::addresses_for(false)};
  ofi::prepare_environment(0, !wishes.adapters.empty());
  const ofi::SignalKeeper keeper;
  const ofi::Library library;
  const std::vector<ofi::Verdict> verdicts = ofi::judge(library.offers(), wishes);
  if (verdicts.empty()) return {ofi::nothing_offered(library)};

  std::vector<std::string> lines{text("libfabric {}, best provider first:", library.version())};
  for (const auto& [provider, offer, refusal] : verdicts) {
    const bool by_default =
        std::ranges::count(wishes.adapters, ofi::provider_named(provider).adapter) > 0;
    lines.push_back(offer == nullptr
                        ? text("{:<14} not usable: {}", provider, refusal)
                        : text("{:<14} usable on {}, {}", provider, offer->device,
                               by_default ? "by default" : "if WEFT_TRANSPORTS names ofi"));
  }
  return lines;
} catch (const Error& error) {
  return {error.what()};
}

}  // namespace weft
