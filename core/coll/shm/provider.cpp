#include "core/coll/shm/provider.hpp"

#include <algorithm>

#include "core/coll/runner.hpp"
#include "core/coll/shm/handover.hpp"
#include "core/coll/shm/shm_team.hpp"
#include "core/runtime/job.hpp"

namespace weft::coll::shm {
namespace {

// Each takes one of the kernel's 65,530 mappings.
constexpr int most_mappings = 1024;
// For all teams of a job on one host. Each of its ranks there answers for an equal share.
constexpr Count host_cap = 256 << 20;
// Where many ranks share cores, messages are so slow that the memory pays much sooner.
constexpr int oversubscribed_worth = 16;
constexpr int least_calls = 4;

// The ranks exchange messages under the tag of the call that makes the memory, before its own.
class ByMessages final : public Sharers {
 public:
  ByMessages(const Team& team, std::span<const int> members, int tag)
      : runner_({Route{&team, tag}, Route{}}), all_(runner_, team.size(), team.rank()) {
    if (!members.empty()) all_ = all_.among(members);
  }

  int size() const override { return all_.size(); }
  int rank() const override { return all_.rank(); }
  int minimum(int own) override {
    const Op op(Builtin::min);
    const Datatype datatype(Basic::int_);
    run(Allreduce{{{&op, &datatype}, &own, &own, 1}});
    return own;
  }
  void bcast(void* buffer, Count bytes, int root) override {
    run(Bcast{raw_bytes(buffer, bytes), root});
  }

 private:
  template <class Call>
  void run(const Call& call) {
    perform(all_, call);
    if (const auto error = runner_.take_error()) throw Error(*error);
  }

  Runner runner_;
  Subteam all_;
};

Count share_of(const Layout& layout) { return layout.size() / layout.ranks(); }

}  // namespace

Provider::Provider(const Team& team) : team_(team) {}

Provider::Provider(const Team& team, std::unique_ptr<ShmTeam> made)
    : team_(team),
      flat_(made->size() <= most_flat_ranks),
      staged_(made->layout().staged()),
      made_(std::move(made)) {}

Provider::~Provider() {
  if (charge_ == 0) return;
  Job& job = *team_.engine().config().job;
  --job.optional_mappings;
  job.collective_bytes -= charge_;
}

// A whole team of few ranks has algorithms of its own for all but flat rounds.
void Provider::place(const Spread& spread) {
  if (spread.hosts != nullptr) {
    members_ = spread.hosts->ranks_of(spread.hosts->host_of(team_.rank()));
  } else if (!spread.one_host || spread.networked) {
    return;
  }
  if (size() < 2 || size() > most_ranks || team_.peers()->has_external_peers()) return;
  flat_ = size() <= most_flat_ranks;
  staged_ = !flat_ || (!members_.empty() && size() > 2);
  const PeerId first = team_.peer(members_.empty() ? 0 : members_.front());
  oversubscribed_ = staged_ && size() > team_.engine().config().job->cores_seen_by(first);
}

bool Provider::earn(int worth) {
  if (is_made() || (!flat_ && !staged_)) return is_made();
  if (oversubscribed_ && !flat_) worth *= oversubscribed_worth;
  earned_ += std::min(worth, price / least_calls);
  if (earned_ <= price) return false;
  make();
  flat_ &= is_made();
  staged_ &= is_made();
  if (flat_ && members_.empty() && !team_.context().has_closure()) flat_team_ = made_.get();
  return is_made();
}

// After a death on another host, or in the other group of an intercommunicator, this rank's data
// may be spoilt. The others hear of the death for themselves.
ShmTeam& Provider::team() const {
  if (team_.context().has_closure()) [[unlikely]] {
    if (const Error* cause = team_.context().closure(team_.lane())) throw Error(*cause);
  }
  return *made_;
}

ShmTeam& Provider::begin() const {
  team().begin(tag_);
  return *made_;
}

// Teams get smaller stages as the share runs low, so that many can have some. Negative if this one
// can have no memory.
Count Provider::stage_within_cap() const {
  const Job& job = *team_.engine().config().job;
  const Count left = host_cap / std::ssize(job.local_peers()) - job.collective_bytes;
  const auto share_with = [&](Count stage) { return share_of({size(), stage, oversubscribed_}); };
  Count stage = staged_ ? Layout::longest_stage(size()) : 0;
  while (stage > Layout::shortest_stage && share_with(stage) > left / 8) stage /= 2;
  return job.optional_mappings < most_mappings && share_with(stage) <= left ? stage : -1;
}

// Among few ranks any may have to wake any other. Among many that would make too many rings, and
// one shows which transport the host's ranks use.
bool Provider::reaches_by_rings() const try {
  const auto own = members_.empty() ? team_.rank()
                                    : std::ranges::find(members_, team_.rank()) - members_.begin();
  for (int step = 1; step < (size() <= most_flat_ranks ? size() : 2); ++step) {
    const int other = static_cast<int>((own + step) % size());
    if (!team_.engine().writes_ring_to(team_.peer(members_.empty() ? other : members_[other]))) {
      return false;
    }
  }
  return true;
} catch (const Error&) {
  return false;  // Messages may do without the link that could not be made.
}

void Provider::make() {
  ByMessages all(team_, members_, tag_);
  const Count stage = all.minimum(reaches_by_rings() ? static_cast<int>(stage_within_cap()) : -1);
  if (stage < 0) return;
  const Layout layout(size(), stage, oversubscribed_);
  Mapping memory =
      hand_over_memory(all, "weft-coll", static_cast<std::size_t>(layout.size()), Need::optional);
  if (!memory) return;
  made_ = std::make_unique<ShmTeam>(team_, members_, layout, std::move(memory));
  Job& job = *team_.engine().config().job;
  ++job.optional_mappings;
  job.collective_bytes += charge_ = share_of(layout);
}

}  // namespace weft::coll::shm
