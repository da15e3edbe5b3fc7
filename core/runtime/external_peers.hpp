#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "core/runtime/peer.hpp"

namespace weft {

// The peers that belong to other jobs. Each list of peers holds the external peers in it. The
// gateway parts with one that nothing holds, and its number then goes to the next.
class ExternalPeers {
 public:
  explicit ExternalPeers(PeerId first) : first_(first) {}

  bool contains(PeerId peer) const { return peer - first_ < entries_.size(); }
  bool empty() const { return by_name_.empty(); }
  std::optional<PeerId> find(const ProcessName& name) const;
  // Gives a process a number, unless it has one.
  PeerId admit(const ProcessName& name, HostId host);

  const ProcessName& name_of(PeerId external_peer) const {
    return entries_[external_peer - first_].name;
  }
  HostId host_of(PeerId external_peer) const { return entries_[external_peer - first_].host; }

  void hold(PeerId external_peer) { ++entries_[external_peer - first_].holds; }
  void release(PeerId external_peer);

  bool has_unheld() const { return !unheld_.empty(); }
  // Forgets each external peer that nothing holds and for which `part` returns true. The others
  // that nothing holds are offered again next time.
  template <class Part>
  void sweep(const Part& part) {
    for (const PeerId external_peer : std::exchange(unheld_, {})) {
      Entry& entry = entries_[external_peer - first_];
      entry.listed = false;
      if (entry.holds > 0) continue;
      part(external_peer) ? forget(external_peer) : list_as_unheld(external_peer);
    }
  }

 private:
  struct Entry {
    ProcessName name;
    HostId host = 0;
    int holds = 0;
    bool listed = false;  // in `unheld_`
  };

  void list_as_unheld(PeerId external_peer);
  void forget(PeerId external_peer);

  PeerId first_;
  std::vector<Entry> entries_;
  std::map<ProcessName, PeerId> by_name_;
  std::vector<PeerId> unheld_;
  std::vector<PeerId> vacant_;
};

}  // namespace weft
