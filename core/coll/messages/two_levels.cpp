#include "core/coll/messages/algorithms.hpp"
#include "core/coll/shm/provider.hpp"

// Algorithms that work inside each host first and then between hosts, so that one rank of a host
// uses the network. Each level picks its own algorithm, and the cost is the sum of theirs.
namespace weft::coll {
namespace {

// One rank leads each host: the root on its own, and the lowest rank elsewhere.
class Levels {
 public:
  explicit Levels(const Subteam& subteam, int root = 0)
      : subteam_(subteam),
        hosts_(*subteam.hosts()),
        host_(hosts_.host_of(subteam.rank())),
        root_host_(hosts_.host_of(root)),
        inside_(subteam.on_this_host()) {
    if (host_ == root_host_) {
      const std::span<const int> here = hosts_.ranks_of(host_);
      leader_ = static_cast<int>(std::ranges::lower_bound(here, root) - here.begin());
    }
    if (leads() && hosts_.first_ranks()[root_host_] != root) {
      leaders_.assign(hosts_.first_ranks().begin(), hosts_.first_ranks().end());
      leaders_[root_host_] = root;
    }
  }

  const Subteam& inside() const { return inside_; }
  int leader() const { return leader_; }  // as a rank of `inside`
  bool leads() const { return inside_.rank() == leader_; }

  // For leaders only. Its ranks are the numbers of the hosts.
  Subteam between() const {
    return subteam_.among(leaders_.empty() ? hosts_.first_ranks() : view(leaders_));
  }
  int root_host() const { return root_host_; }

 private:
  const Subteam& subteam_;
  const HostMap& hosts_;
  int host_;
  int root_host_;
  Subteam inside_;
  int leader_ = 0;
  PerRank<int> leaders_;  // empty if they are the usual ones
};

}  // namespace

void by_hosts(const Subteam& subteam, const Barrier& call) {
  const Levels levels(subteam);
  // In shared memory a whole barrier costs less than half of one does with messages.
  shm::Provider* provider = levels.inside().provider();
  const bool shared = provider != nullptr && provider->earn(1);
  if (shared) {
    perform(levels.inside(), call);
  } else {
    collect_pieces(levels.inside(), Elements::of_bytes(nullptr), Pieces::of_length(0), 0);
  }
  if (levels.leads()) perform(levels.between(), call);
  shared ? perform(levels.inside(), call) : bcast_by_tree(levels.inside(), {{}, 0});
}

void by_hosts(const Subteam& subteam, const Bcast& call) {
  const Levels levels(subteam, call.root);
  if (levels.leads()) perform(levels.between(), Bcast{call.data, levels.root_host()});
  perform(levels.inside(), Bcast{call.data, levels.leader()});
}

// The blocks travel packed, sorted by host.
void by_hosts(const Subteam& subteam, const Allgather& call) {
  const HostMap& hosts = *subteam.hosts();
  PerRank<Data> sorted;
  PerRank<int> first_block;
  for (int host = 0; host < hosts.count(); ++host) {
    first_block.push_back(static_cast<int>(sorted.size()));
    for (const int rank : hosts.ranks_of(host)) sorted.push_back(call.all[rank]);
  }
  first_block.push_back(subteam.size());
  const PackedBlocks packed(subteam, Blocks(sorted), subteam.size());

  const Levels levels(subteam);
  const int first = first_block[hosts.host_of(subteam.rank())];
  const PerRank<Count> starts_here =
      starts_of(levels.inside().size(), [&](int rank) { return sorted[first + rank].bytes; });
  subteam.copy(call.mine, packed[first + levels.inside().rank()]);
  collect_pieces(levels.inside(), Elements::of_bytes(packed[first].base), Pieces(starts_here), 0);
  if (levels.leads()) {
    const Subteam between = levels.between();
    const PerRank<Count> host_starts = starts_of(between.size(), [&](int host) {
      return packed.pieces().length(first_block[host], first_block[host + 1] - first_block[host]);
    });
    share_pieces(between, packed.bytes(), Pieces(host_starts));
  }
  perform(levels.inside(), Bcast{packed.data(), 0});
  packed.unpack(subteam, Blocks(sorted));
}

void by_hosts(const Subteam& subteam, const Reduce& call) {
  const Levels levels(subteam, call.root);
  Reduce step = call;
  if (levels.leads() && subteam.rank() != call.root) {
    step.out = subteam.scratch(call.count, call.how.type());
  }
  step.root = levels.leader();
  perform(levels.inside(), step);
  step.in = step.out;
  step.root = levels.root_host();
  if (levels.leads()) perform(levels.between(), step);
}

void by_hosts(const Subteam& subteam, const Allreduce& call) {
  const Levels levels(subteam);
  perform(levels.inside(), Reduce{call, 0});
  if (levels.leads()) {
    perform(levels.between(), Allreduce{{call.how, call.out, call.out, call.count}});
  }
  perform(levels.inside(), Bcast{call.output(), 0});
}

}  // namespace weft::coll
