#include "transports/ofi/ofi.hpp"

#include <algorithm>
#include <thread>

#include "core/base/error.hpp"
#include "core/base/log.hpp"
#include "core/base/machine.hpp"
#include "core/base/settings.hpp"
#include "core/base/words.hpp"
#include "core/p2p/protocol/tagged/tag_layout.hpp"
#include "transports/ofi/card.hpp"
#include "transports/ofi/path_proof.hpp"

namespace weft {
namespace ofi {
namespace {

using Clock = std::chrono::steady_clock;

// Each so many ranks add WEFT_FABRIC_TIMEOUT once more, since they all connect at the same time.
constexpr int ranks_per_timeout = 4096;

Wishes wishes_for(bool any_provider) {
  return {.adapters = find_adapters(allowed_cpus()),
          .any_provider = any_provider,
          .any_verbs = environment("FI_PROVIDER").starts_with("verbs")};
}

// A job on one host stays on loopback. Other jobs have no use for it, unless there is nothing else.
void add_addresses(Wishes& wishes, bool one_host) {
  wishes.interfaces = net::host_interfaces();
  wishes.addresses = one_host ? std::vector{net::loopback}
                              : net::select_addresses(wishes.interfaces, settings().interface);
  std::ranges::stable_partition(wishes.addresses, [](auto& each) { return !each.is_loopback(); });
}

std::string nothing_offered(const Library& library) {
  const std::string_view filter = environment("FI_PROVIDER");
  return text("libfabric {} has no provider of reliable tagged messages{}{}", library.version(),
              filter.empty() ? "" : " within FI_PROVIDER=", filter);
}

std::string terms_of(const Offer& offer, std::size_t address_size) {
  const fi_info& info = *offer.info;
  return text(
      "{} (protocol {}.{}, {}-byte addresses of format {}, {}-bit tags, messages to {} bytes)",
      offer.provider, info.ep_attr->protocol, info.ep_attr->protocol_version, address_size,
      info.addr_format, offer.tag_bits, offer.largest);
}

// How this rank's card falls short of rank 0's.
std::string find_difference(const Job& job, const Card& first) {
  const Card own = Card::of(job.self(), job.modex());
  if (!own.has_endpoint()) return text("rank {} has no provider: {}", job.self(), own.terms);
  if (own.terms == first.terms) return {};
  return text("rank 0 has {}, but rank {} has {}", first.terms, job.self(), own.terms);
}

// Without this, a firewall would make every silent peer look dead.
bool answers_keepalive(const KeepalivePorts& ports, std::chrono::milliseconds allowed) {
  const Clock::time_point deadline = Clock::now() + allowed;
  Keepalive keepalive(ports, std::chrono::seconds(settings().tcp_timeout));
  for (keepalive.ask();; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    const auto [host, process] = keepalive.answer();
    if (host == Keepalive::Host::answers && process == Keepalive::Process::exists) return true;
    if (Clock::now() > deadline) return false;
  }
}

}  // namespace
}  // namespace ofi

struct OfiBid::Opened {
  // Throws with what was tried if no provider opens.
  Opened(Job& of, const ofi::Wishes& wishes, bool carries_host);

  ofi::Directory directory() const;
  PeerId partner() const { return ofi::partner_of(job.placement().rank, job.hosts()); }
  // Where the first message to a peer blocks in the provider, it would do so for ever after that
  // peer's death. A job that is to outlive its ranks therefore makes all connections at its start.
  bool connects_all() const {
    return endpoint->limits().connects_to_receive && wants_fault_tolerance();
  }
  std::set<PeerId> partners() const;
  // An address that two hosts have, as that of a container bridge often is, leads to the wrong one.
  std::string find_clash() const;
  // Collective. Returns why the job cannot use the fabric, and then has given up the endpoint.
  std::string prove_path();
  void monitor_peers();

  Job& job;
  bool within_host;
  std::unique_ptr<ofi::ProviderEndpoint> endpoint;
  std::string name;  // of the provider and its device
  ofi::Card card;
  ofi::KeepaliveListener listener;
  bool over_ip = false;
};

OfiBid::Opened::Opened(Job& of, const ofi::Wishes& wishes, bool carries_host)
    : job(of), within_host(carries_host) {
  const auto library = std::make_shared<const ofi::Library>();
  std::string tried;
  for (auto& [provider, offer, refusal] : ofi::judge(library->offers(), wishes)) {
    try {
      if (offer != nullptr) {
        endpoint = std::make_unique<ofi::ProviderEndpoint>(library, *offer, within_host);
        name = text("{} on {}", provider, offer->device);
        card.address = endpoint->address();
        card.terms = ofi::terms_of(*offer, card.address.size());
        over_ip = ofi::provider_named(provider).over_ip;
        if (job.on_one_host()) return;
        // On the adapter's own address, a keep-alive connection shares the fate of its link.
        const bool has_own = std::ranges::count(wishes.addresses, offer->address) > 0;
        listener = ofi::KeepaliveListener(has_own ? *offer->address : wishes.addresses.at(0));
        card.keepalive = listener.ports();
        return;
      }
    } catch (const Error& error) {
      refusal = error.what();
    }
    tried += text("{}{}: {}", tried.empty() ? "" : "; ", provider, refusal);
  }
  throw Error(ErrorClass::other, tried.empty() ? ofi::nothing_offered(*library) : tried);
}

ofi::Directory OfiBid::Opened::directory() const {
  return {.size = static_cast<std::size_t>(job.placement().size),
          .left_out = within_host ? std::vector{job.self()} : job.local_peers(),
          .address_of = [&modex = job.modex()](PeerId peer) {
            return ofi::Card::of(peer, modex).address;
          }};
}

std::set<PeerId> OfiBid::Opened::partners() const {
  if (!connects_all()) return {partner()};
  std::set<PeerId> all;
  for (int rank = 0; rank < job.placement().size; ++rank) all.insert(rank);
  for (const PeerId peer : directory().left_out) all.erase(peer);
  return all;
}

std::string OfiBid::Opened::find_clash() const {
  if (!over_ip || job.on_one_host()) return {};
  const net::Address& own = card.keepalive.listening.address;
  if (ofi::Card::of(partner(), job.modex()).keepalive.listening.address != own) return {};
  return text("two hosts have the address {}; choose another with WEFT_INTERFACE", own.text());
}

std::string OfiBid::Opened::prove_path() {
  const std::chrono::seconds allowed(settings().fabric_timeout *
                                     (1 + job.placement().size / ofi::ranks_per_timeout));
  const std::string path =
      text("from rank {} on {} to rank {}", job.self(), this_machine().nodename, partner());
  std::optional<ofi::PathProof> proof;
  std::string objection;
  try {
    std::set<PeerId> pinged = partners();
    proof.emplace(std::move(endpoint), std::move(pinged));
    if (!proof->await_echo(ofi::Clock::now() + allowed)) {
      objection = text("{} carried no message {} and back in {} s (WEFT_FABRIC_TIMEOUT)", name,
                       path, allowed.count());
    }
  } catch (const std::exception& error) {
    objection = text("{} cannot be tried {}: {}", name, path, error.what());
  }
  std::string remark = objection;
  if (const auto ports = ofi::Card::of(partner(), job.modex()).keepalive;
      remark.empty() && !job.on_one_host() &&
      !ofi::answers_keepalive(ports, std::chrono::milliseconds(allowed) / 4)) {
    remark = text("TCP does not get {} at {}", path, ports.listening.address.text());
  }
  // Where all is well, one round shows it.
  remark = job.agree(remark);
  if (!remark.empty()) objection = job.agree(objection);
  if (!objection.empty()) return objection;

  endpoint = proof->end();
  if (job.on_one_host()) return {};
  if (remark.empty()) {
    monitor_peers();
  } else if (job.self() == 0) {
    log_line(job.warnings.emplace_back(
        text("a lost host may go unnoticed, because {}; see WEFT_INTERFACE", remark)));
  }
  return {};
}

void OfiBid::Opened::monitor_peers() {
  const auto ports_of = [&of = job](PeerId peer) -> std::optional<ofi::KeepalivePorts> {
    if (of.shares_host(peer)) return std::nullopt;
    return ofi::Card::of(peer, of.modex()).keepalive;
  };
  endpoint->use({std::move(listener), ports_of, std::chrono::seconds(settings().tcp_timeout)});
}

OfiBid::OfiBid(Job& job) : job_(job) {}

OfiBid::~OfiBid() = default;

void OfiBid::make(bool any_provider, bool within_host) {
  ofi::Wishes wishes = ofi::wishes_for(any_provider);
  had_fabric_ = wishes.has_default();
  if (!any_provider && !had_fabric_) return;
  ofi::add_addresses(wishes, job_.on_one_host());
  wishes.local_rank =
      std::ranges::lower_bound(job_.local_peers(), job_.self()) - job_.local_peers().begin();
  try {
    if (job_.placement().size > 1 << tagged::TagLayout::source_bits) {
      fail(ErrorClass::other, "the job has more than {} ranks",
           1 << tagged::TagLayout::source_bits);
    }
    ofi::prepare_environment(job_.placement().job, job_.placement().size, wishes.adapters,
                             had_fabric_);
    const ofi::SignalKeeper keeper;
    opened_ = std::make_unique<Opened>(job_, wishes, within_host);
  } catch (const Error& error) {
    return ofi::Card{.terms = error.what()}.publish(job_.modex());
  }
  had_fabric_ = true;
  opened_->card.publish(job_.modex());
  if (settings().verbose) log("has opened {}", opened_->name);
}

std::unique_ptr<TaggedTransport> OfiBid::conclude() {
  // Every rank reads this card, and so all know whether there is something to agree on.
  const ofi::Card first = ofi::Card::of(0, job_.modex());
  std::optional<ofi::SignalKeeper> keeper;
  if (opened_) keeper.emplace();
  const std::unique_ptr<Opened> opened = std::move(opened_);
  if (!first.has_endpoint()) {
    refusal_ = "rank 0 has no provider: " + first.terms;
    return nullptr;
  }
  const std::string difference = ofi::find_difference(job_, first);
  refusal_ = job_.agree(difference.empty() ? opened->find_clash() : difference);
  if (!refusal_.empty()) return nullptr;
  opened->endpoint->start(job_.self(), opened->directory());
  if (!job_.on_one_host() || opened->connects_all()) refusal_ = opened->prove_path();
  return std::move(opened->endpoint);
}

std::vector<std::string> describe_ofi_providers() try {
  ofi::Wishes wishes = ofi::wishes_for(true);
  ofi::add_addresses(wishes, false);
  ofi::prepare_environment(0, 1, wishes.adapters, wishes.has_default());
  const ofi::SignalKeeper keeper;
  const ofi::Library library;
  const std::vector<ofi::Verdict> verdicts = ofi::judge(library.offers(), wishes);
  if (verdicts.empty()) return {ofi::nothing_offered(library)};

  std::vector<std::string> lines{text("libfabric {}, best provider first:", library.version())};
  for (const auto& [provider, offer, refusal] : verdicts) {
    const bool by_default = wishes.is_default(ofi::provider_named(provider));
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
