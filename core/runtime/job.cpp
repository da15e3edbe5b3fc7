#include "core/runtime/job.hpp"

#include <algorithm>
#include <set>

#include "core/base/error.hpp"
#include "core/runtime/external_peers.hpp"
#include "core/runtime/modex.hpp"
#include "datatypes/dss/dss.hpp"

namespace weft {
namespace {

constexpr std::string_view info_key = "card";

struct ProcessInfo {
  Secret secret;           // masked by the job's key
  std::int32_t quota = 0;  // in cores
  Cpus cpus{};
};

// Hides a secret from those who can read the network between hosts, and undoes that.
Secret masked(const Secret& secret, const Secret& key) {
  return {{secret.words[0] ^ key.words[0], secret.words[1] ^ key.words[1]}};
}

enum class InfoPart : bool { fixed, cpus };

ProcessInfo info_of(Modex& modex, PeerId peer, InfoPart part = InfoPart::fixed) {
  const auto bytes = modex.get(peer, Space::runtime, info_key);
  if (!bytes) fail(ErrorClass::intern, "process {} has published no card", peer);
  dss::Buffer buffer(*bytes);
  ProcessInfo info;
  buffer.unpack(std::span(info.secret.words));
  info.quota = buffer.unpack<std::int32_t>();
  // Runs of CPUs, which keep the record of an unbound rank short.
  while (part == InfoPart::cpus && buffer.unread() > 0) {
    const auto first = buffer.unpack<std::int32_t>();
    const auto last = buffer.unpack<std::int32_t>();
    for (int cpu = first; cpu <= last; ++cpu) info.cpus.push_back(cpu);
  }
  return info;
}

}  // namespace

Job::Job(std::unique_ptr<Launcher> launcher, Modex& modex)
    : launcher_(std::move(launcher)),
      placement_(launcher_->placement()),
      modex_(modex),
      host_(host_of(self())),
      secret_(random_value<Secret>()),
      external_peers_(std::make_unique<ExternalPeers>(placement().size)) {
  const std::span<const int> here = hosts().ranks_of(hosts().host_of(placement_.rank));
  local_peers_.assign(here.begin(), here.end());
  placement_.appnum = launcher_->given_appnum.value_or(placement_.appnum);
  if (const auto size = launcher_->given_universe_size)
    placement_.universe_size = std::max(*size, placement_.size);
  const Cpus& cpus = launcher_->affinity;
  const std::int32_t quota = cpus.empty() ? placement_.cores : within_cpu_quota(CpuMask::max_cpus);
  dss::Buffer info;
  const Secret published = masked(secret_, launcher_->key);
  info.pack(std::span(published.words)).pack(quota);
  for (const auto& [first, last] : runs_of(cpus)) info.pack(first).pack(last);
  modex_.put(Space::runtime, info_key, info.bytes());
}

Job::~Job() = default;

void Job::exchange() {
  records_ = launcher_->exchange(modex_.snapshot(), {});
  modex_.set_source(
      [this](PeerId peer) { return is_external(peer) ? Modex::Bytes() : records_[peer]; });
}

std::string Job::agree(std::string_view objection, const Meanwhile& meanwhile) {
  const RecordTable all = launcher_->exchange(std::as_bytes(std::span(objection)), meanwhile);
  for (int rank = 0; rank < placement().size; ++rank) {
    if (const RecordTable::Bytes its = all[rank]; !its.empty())
      return {reinterpret_cast<const char*>(its.data()), its.size()};
  }
  return {};
}

ProcessName Job::name_of(PeerId peer) const {
  return is_external(peer) ? external_peers_->name_of(peer)
                           : ProcessName{placement().job, static_cast<int>(peer)};
}

PeerId Job::peer_named(const ProcessName& name) const {
  if (const auto peer = name.job != placement().job ? external_peers_->find(name) : std::nullopt)
    return *peer;
  if (name.job != placement().job || name.rank < 0 || name.rank >= placement().size) {
    fail(ErrorClass::group, "rank {} of job {:x} is not connected to this process", name.rank,
         name.job);
  }
  return static_cast<PeerId>(name.rank);
}

HostId Job::host_of(PeerId peer) const {
  if (is_external(peer)) return external_peers_->host_of(peer);
  return hosts().id_of(hosts().host_of(static_cast<int>(peer)));
}

// Every rank of the host arrives at the same count, since collectives are chosen by it.
int Job::local_cpus() const {
  if (local_cpus_ > 0) return local_cpus_;
  if (launcher_->affinity.empty()) return local_cpus_ = placement_.cores;
  std::set<int> all;
  for (const PeerId peer : local_peers()) {
    const Cpus cpus = info_of(modex_, peer, InfoPart::cpus).cpus;
    all.insert(cpus.begin(), cpus.end());
    if (all.size() >= local_peers().size()) break;
  }
  return local_cpus_ = std::max(static_cast<int>(all.size()), 1);
}

int Job::cores_seen_by(PeerId peer) const {
  return std::min(local_cpus(), info_of(modex_, peer).quota);
}

Secret Job::secret_of(PeerId peer) const {
  return masked(info_of(modex_, peer).secret, launcher_->key);
}

}  // namespace weft
