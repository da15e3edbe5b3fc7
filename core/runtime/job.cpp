#include "core/runtime/job.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/base/descriptor.hpp"
#include "core/base/error.hpp"
#include "core/runtime/external_peers.hpp"
#include "core/runtime/modex.hpp"
#include "datatypes/dss/dss.hpp"

namespace weft {
namespace {

constexpr std::string_view info_key = "card";

struct ProcessInfo {
  HostId host = 0;
  Secret secret;
  std::int32_t quota = 0;  // in cores
  Cpus cpus{};
};

enum class InfoPart : bool { fixed, cpus };

ProcessInfo info_of(Modex& modex, PeerId peer, InfoPart part = InfoPart::fixed) {
  const auto bytes = modex.get(peer, Space::runtime, info_key);
  if (!bytes) fail(ErrorClass::intern, "process {} has published no card", peer);
  dss::Buffer buffer(*bytes);
  ProcessInfo info{.host = buffer.unpack<HostId>(), .secret = {}};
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

HostId this_host() {
  const Descriptor file(open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC),
                        "open /proc/sys/kernel/random/boot_id");
  std::array<char, 64> boot_id{};
  if (read(file.get(), boot_id.data(), boot_id.size() - 1) < 0) fail_system("read the boot id");
  struct stat network {};
  if (stat("/proc/self/ns/net", &network) < 0) fail_system("examine /proc/self/ns/net");
  return std::hash<std::string>()(text("{} {}", boot_id.data(), network.st_ino));
}

Job::Job(std::unique_ptr<Launcher> launcher, Modex& modex, HostId host)
    : launcher_(std::move(launcher)),
      placement_(launcher_->placement()),
      modex_(modex),
      host_(host),
      secret_(random_value<Secret>()),
      external_peers_(std::make_unique<ExternalPeers>(placement().size)) {
  placement_.appnum = launcher_->given_appnum.value_or(placement_.appnum);
  if (const auto size = launcher_->given_universe_size)
    placement_.universe_size = std::max(*size, placement_.size);
  const Cpus& cpus = launcher_->affinity;
  const std::int32_t quota = cpus.empty() ? placement_.cores : within_cpu_quota(CpuMask::max_cpus);
  dss::Buffer info;
  info.pack(host_).pack(std::span(secret_.words)).pack(quota);
  for (const auto& [first, last] : runs_of(cpus)) info.pack(first).pack(last);
  modex_.put(Space::runtime, info_key, info.bytes());
}

Job::~Job() = default;

void Job::exchange() {
  records_ = launcher_->exchange(modex_.snapshot(), {});
  modex_.set_source(
      [this](PeerId peer) { return is_external(peer) ? Modex::Bytes() : records_[peer]; });
  std::vector<HostId> ids(placement().size, host_);
  for (PeerId peer = 0; !on_one_host() && peer < ids.size(); ++peer)
    ids[peer] = info_of(modex_, peer).host;
  hosts_ = HostMap::of(ids);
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
  if (const auto external_peer = external_peers_->find(name)) return *external_peer;
  if (name.job != placement().job || name.rank < 0 || name.rank >= placement().size) {
    fail(ErrorClass::group, "rank {} of job {:x} is not connected to this process", name.rank,
         name.job);
  }
  return static_cast<PeerId>(name.rank);
}

HostId Job::host_of(PeerId peer) const {
  if (is_external(peer)) return external_peers_->host_of(peer);
  return on_one_host() ? host_ : hosts_.id_of(hosts_.host_of(static_cast<int>(peer)));
}

const std::vector<PeerId>& Job::local_peers() const {
  if (local_peers_.empty()) {
    for (PeerId peer = 0; peer < static_cast<PeerId>(placement().size); ++peer) {
      if (shares_host(peer)) local_peers_.push_back(peer);
    }
  }
  return local_peers_;
}

// Every rank of the host arrives at the same count, since collectives are chosen by it.
int Job::local_cpus() const {
  if (local_cpus_ > 0) return local_cpus_;
  if (launcher_->affinity.empty()) return local_cpus_ = placement_.cores;
  std::set<int> all;
  for (const PeerId peer : local_peers()) {
    Modex unkept;  // a rank keeps only the records of the peers that it talks to
    unkept.merge(peer, records_[peer]);
    const Cpus cpus = info_of(unkept, peer, InfoPart::cpus).cpus;
    all.insert(cpus.begin(), cpus.end());
    if (all.size() >= local_peers().size()) break;
  }
  return local_cpus_ = std::max(static_cast<int>(all.size()), 1);
}

int Job::cores_seen_by(PeerId peer) const {
  return std::min(local_cpus(), info_of(modex_, peer).quota);
}

Secret Job::secret_of(PeerId peer) const { return info_of(modex_, peer).secret; }

}  // namespace weft
