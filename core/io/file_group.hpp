#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "core/comm/comm.hpp"
#include "core/io/storage.hpp"

namespace weft::io {

enum class Merging : std::uint8_t { automatic, enable, disable };

// How collective accesses are merged. It is the same on every rank.
struct Tuning {
  Merging merging(Direction direction) const {
    return direction == Direction::read ? reads : writes;
  }

  // The file is cut into windows of this size, which are dealt in turn to the aggregators.
  Count window = 0;
  int aggregators = 0;
  Merging reads = Merging::automatic;
  Merging writes = Merging::automatic;
  lustre::Striping striping;
};

// The processes that opened a file together, with a communicator of their own.
class FileGroup : public Counted {
 public:
  // Collective.
  explicit FileGroup(Comm& parent);

  Comm& comm() const { return *comm_; }
  int rank() const { return comm_->rank(); }
  int size() const { return comm_->size(); }
  bool is_root() const { return rank() == 0; }
  bool on_one_host() const { return leaders_.size() == 1; }

  const Tuning& tuning() const { return tuning_; }
  // For the root, before `tune`.
  void set_striping(const lustre::Striping& striping) { tuning_.striping = striping; }
  int aggregator_of(Count window) const;
  void report_tuning(Hints& hints) const;

  // Collective accesses run one at a time, in the order of their calls, so that each may use the
  // communicator's collectives as it goes. The task is scheduled when its turn comes.
  void enqueue(Task& access);
  void end_turn();

  // The rest is collective, and first waits for the accesses under way.

  // Takes the root's hints; unknown keys and bad values are ignored.
  void tune(const Hints& hints);
  // Returns on no rank before all have called it. If any has a failure, all throw one. Otherwise
  // all throw if their values, which `what` names, differ.
  void agree(const std::optional<Error>& failure, Count value = 0, const char* what = "");
  // Whether the flag is set on any rank.
  bool any(bool flag);
  // Whether all ranks have the same value.
  bool same(Count value);
  // The root's value.
  Count from_root(Count value);
  std::vector<Count> from_all(Count value);

 private:
  Collectives& idle_collectives();

  Ref<Comm> comm_;
  std::vector<int> leaders_;  // the first rank of each host
  Tuning tuning_;
  std::deque<Task*> accesses_;
};

}  // namespace weft::io
