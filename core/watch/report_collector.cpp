#include "core/watch/report_collector.hpp"

#include <utility>

namespace weft {
namespace {

// If these ranks and the root are all computing, a timeout's report comes in several parts.
constexpr PeerId stand_ins_for_root = 8;

std::vector<PeerId> possible_collectors(const RankTree& tree) {
  std::vector<PeerId> ranks;
  for (RankTree at = tree; !at.is_root(); at.self = at.parent()) ranks.push_back(at.parent());
  for (PeerId rank = 1; rank < tree.self && rank <= stand_ins_for_root; ++rank) {
    if (std::ranges::count(ranks, rank) == 0) ranks.push_back(rank);
  }
  std::ranges::reverse(ranks);
  return ranks;
}

}  // namespace

ReportCollector::ReportCollector(RankTree tree, Network& network, HangCause cause,
                                 Clock::time_point now)
    : tree_(tree), network_(network), cause_(cause), next_request_(now) {
  next_batch_ = end_ = Clock::time_point::max();
  if (cause == HangCause::timeout) {
    unasked_ = possible_collectors(tree);
    next_batch_ = now + wait_for_subtree;
    end_ = now + collecting_time;
  }
  for (const PeerId child : tree.children()) network_.signal(child, signal_of(signals::collect));
}

void ReportCollector::hear(PeerId from, Signal signal) {
  if (signal.kind == signals::collector_wanted) {
    network_.signal(from, signal_of(signals::collect));
  } else if (!collector_) {
    collector_ = from;
  }
}

void ReportCollector::add(HangReport report) {
  ranks_seen_ += report.rank_count();
  held_.merge(std::move(report));
}

std::optional<HangReport> ReportCollector::advance(Clock::time_point now) {
  const bool has_subtree = ranks_seen_ >= tree_.subtree_size();
  if (collector_) {
    if (!held_.groups.empty() && (has_subtree || now >= next_batch_)) {
      network_.send_report(*collector_, std::exchange(held_, {}));
      if (now >= next_batch_) next_batch_ = now + between_batches;
    }
    done_ = cause_ == HangCause::deadlock ? has_subtree : now >= end_;
  } else if (!unasked_.empty() && now >= next_request_) {
    network_.signal(unasked_.back(), signal_of(signals::collector_wanted));
    unasked_.pop_back();
    next_request_ = now + between_requests;
  } else if (!done_ && ((tree_.is_root() && has_subtree) || now >= end_)) {
    done_ = true;
    return std::exchange(held_, {});
  }
  return std::nullopt;
}

}  // namespace weft
