#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/runtime/host_map.hpp"
#include "core/runtime/launchers/launcher.hpp"
#include "core/runtime/peer.hpp"
#include "core/runtime/secret.hpp"

namespace weft {

class ExternalPeers;
class Modex;

// This process's view of the job that it belongs to: who the others are and where they run.
// Transports put their addresses in the modex between construction and `exchange`.
class Job {
 public:
  Job(std::unique_ptr<Launcher> launcher, Modex& modex);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  // Collective over the job, once. Peers' cores and secrets are known only after it.
  void exchange();
  // Collective over the job, between `exchange` and `end_start_up`. Gives every rank the
  // objection of the lowest rank that has one, or nothing. No rank returns before all have called.
  std::string agree(std::string_view objection, const Meanwhile& meanwhile = {});
  void end_start_up() { launcher_->end_exchanges(); }

  const Placement& placement() const { return placement_; }
  Launcher& launcher() const { return *launcher_; }
  Modex& modex() const { return modex_; }
  // The processes of other jobs that this one is connected to.
  ExternalPeers& external_peers() const { return *external_peers_; }
  bool is_external(PeerId peer) const { return peer >= static_cast<PeerId>(placement().size); }

  PeerId self() const { return static_cast<PeerId>(placement().rank); }
  ProcessName name_of(PeerId peer) const;
  // Throws if no such process is known.
  PeerId peer_named(const ProcessName& name) const;

  HostId host() const { return host_; }
  // The job's hosts, and the ranks of each.
  const HostMap& hosts() const { return launcher_->hosts; }
  HostId host_of(PeerId peer) const;
  bool shares_host(PeerId peer) const { return host_of(peer) == host_; }
  bool on_one_host() const { return placement().one_host; }
  // The ranks of the job on this host, in order.
  const std::vector<PeerId>& local_peers() const { return local_peers_; }
  // On this host, rounded up.
  int ranks_per_core() const {
    return static_cast<int>((std::ssize(local_peers()) - 1) / cores_seen_by(self())) + 1;
  }
  // How many CPUs this host's ranks have between them, within the CPU quota of one of those ranks.
  // The count may stop once there is a CPU for each.
  int cores_seen_by(PeerId peer) const;

  // What a connection to a process must prove.
  const Secret& secret() const { return secret_; }
  Secret secret_of(PeerId peer) const;

  // Counts the shared memory that this process could do without, since the kernel limits mappings.
  int optional_mappings = 0;
  // This process's share of the shared memory that collectives have on its host.
  std::int64_t collective_bytes = 0;
  // What start-up has found wrong with the network and has worked around. Only rank 0 keeps these.
  std::vector<std::string> warnings;

 private:
  int local_cpus() const;

  std::unique_ptr<Launcher> launcher_;
  Placement placement_;
  Modex& modex_;
  HostId host_;
  RecordTable records_;
  Secret secret_;
  std::unique_ptr<ExternalPeers> external_peers_;
  std::vector<PeerId> local_peers_;
  mutable int local_cpus_ = 0;
};

}  // namespace weft
