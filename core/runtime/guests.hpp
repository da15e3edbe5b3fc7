#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "core/runtime/job.hpp"

namespace weft {

// The peers that belong to other jobs. Each list of peers holds the guests in it. The gateway parts
// with one that nothing holds, and its number then goes to the next.
class Guests {
 public:
  explicit Guests(PeerId first) : first_(first) {}

  bool contains(PeerId peer) const { return peer - first_ < entries_.size(); }
  bool empty() const { return by_name_.empty(); }
  std::optional<PeerId> find(const ProcessName& name) const;
  // Gives a process a number, unless it has one.
  PeerId admit(const ProcessName& name, HostId host);

  const ProcessName& name_of(PeerId guest) const { return entries_[guest - first_].name; }
  HostId host_of(PeerId guest) const { return entries_[guest - first_].host; }

  void hold(PeerId guest) { ++entries_[guest - first_].holds; }
  void release(PeerId guest);

  bool has_unheld() const { return !unheld_.empty(); }
  // Forgets each guest that nothing holds and for which `part` returns true. The others that
  // nothing holds are offered again next time.
  template <class Part>
  void sweep(const Part& part) {
    for (const PeerId guest : std::exchange(unheld_, {})) {
      Entry& entry = entries_[guest - first_];
      entry.listed = false;
      if (entry.holds > 0) continue;
      part(guest) ? forget(guest) : list_as_unheld(guest);
    }
  }

 private:
  struct Entry {
    ProcessName name;
    HostId host = 0;
    int holds = 0;
    bool listed = false;  // in `unheld_`
  };

  void list_as_unheld(PeerId guest);
  void forget(PeerId guest);

  PeerId first_;
  std::vector<Entry> entries_;
  std::map<ProcessName, PeerId> by_name_;
  std::vector<PeerId> unheld_;
  std::vector<PeerId> vacant_;
};

}  // namespace weft
