#include "core/io/file_group.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "core/base/words.hpp"
#include "core/comm/constructors.hpp"
#include "core/comm/exchange.hpp"
#include "core/comm/hints.hpp"
#include "core/io/failure.hpp"
#include "core/runtime/job.hpp"

namespace weft::io {
namespace {

// On one host a window should stay in the cache; a parallel file system wants large requests.
constexpr Count window_on_one_host = Count{1} << 20;
constexpr Count window_across_hosts = Count{16} << 20;
constexpr Count largest_window = Count{1} << 30;
constexpr int most_aggregators_on_one_host = 8;

constexpr std::array<std::string_view, 3> merging_names{"automatic", "enable", "disable"};

std::optional<Count> find_positive(const Hints& hints, std::string_view key, Count most) {
  const auto number = parse_integer(find_word(hints, key).value_or(""));
  return number > 0 ? std::optional(std::min<Count>(*number, most)) : std::nullopt;
}

void read_merging(const Hints& hints, std::string_view key, Merging& merging) {
  const auto both = find_word(hints, "collective_buffering");
  if (both == "false") merging = Merging::disable;
  if (both == "true" && merging == Merging::disable) merging = Merging::automatic;
  const auto* name = std::ranges::find(merging_names, find_word(hints, key).value_or(""));
  if (name != merging_names.end()) merging = static_cast<Merging>(name - merging_names.begin());
}

}  // namespace

FileGroup::FileGroup(Comm& parent) : comm_(split_comm(parent, Color{}, 0)) {
  std::set<HostId> hosts;
  for (int member = 0; member < size(); ++member) {
    if (hosts.insert(comm_->job().host_of(comm_->team().peer(member))).second) {
      leaders_.push_back(member);
    }
  }
  tuning_.window = on_one_host() ? window_on_one_host : window_across_hosts;
  tuning_.aggregators = on_one_host() ? std::min(size(), most_aggregators_on_one_host)
                                      : static_cast<int>(leaders_.size());
}

int FileGroup::aggregator_of(Count window) const {
  const Count count = tuning_.aggregators;
  const Count hosts = std::ssize(leaders_);
  return count <= hosts ? leaders_[window % count * hosts / count]
                        : static_cast<int>(window % count * size() / count);
}

void FileGroup::report_tuning(Hints& hints) const {
  const bool off = tuning_.reads == Merging::disable && tuning_.writes == Merging::disable;
  hints.set("collective_buffering", off ? "false" : "true");
  hints.set("cb_buffer_size", std::to_string(tuning_.window));
  hints.set("cb_nodes", std::to_string(tuning_.aggregators));
  hints.set("romio_cb_read", merging_names[static_cast<std::size_t>(tuning_.reads)]);
  hints.set("romio_cb_write", merging_names[static_cast<std::size_t>(tuning_.writes)]);
  const auto [factor, unit] = tuning_.striping;
  if (factor > 0) hints.set("striping_factor", std::to_string(factor));
  if (unit > 0) hints.set("striping_unit", std::to_string(unit));
}

void FileGroup::enqueue(Task& access) {
  accesses_.push_back(&access);
  if (accesses_.size() == 1) access.schedule();
}

void FileGroup::end_turn() {
  accesses_.pop_front();
  if (!accesses_.empty()) accesses_.front()->schedule();
}

Collectives& FileGroup::idle_collectives() {
  wait_until(comm_->engine(), [&] { return accesses_.empty(); });
  return comm_->collectives();
}

void FileGroup::tune(const Hints& hints) {
  Collectives& collectives = idle_collectives();
  tuning_.window = find_positive(hints, "cb_buffer_size", largest_window).value_or(tuning_.window);
  // Two aggregators that shared a stripe would take its lock from each other.
  if (const Count unit = tuning_.striping.unit; unit > 0 && unit <= largest_window) {
    tuning_.window = std::max<Count>(tuning_.window / unit, 1) * unit;
  }
  tuning_.aggregators =
      static_cast<int>(find_positive(hints, "cb_nodes", size()).value_or(tuning_.aggregators));
  read_merging(hints, "romio_cb_read", tuning_.reads);
  read_merging(hints, "romio_cb_write", tuning_.writes);
  collectives.bcast(&tuning_, sizeof tuning_, 0);
}

void FileGroup::agree(const std::optional<Error>& failure, Count value, const char* what) {
  Collectives& collectives = idle_collectives();
  // The least complement gives the greatest value.
  std::array<Count, 3> least{failure ? rank() : size(), value, ~value};
  collectives.allreduce(least.data(), least.data(), least.size(), Basic::int64_t, Builtin::min);
  if (const auto first = static_cast<int>(least[0]); first < size()) {
    SentError sent = failure ? SentError(*failure) : SentError();
    collectives.bcast(&sent, sizeof sent, first);
    throw failure.value_or(sent.as_error_of(first));
  }
  if (least[1] != ~least[2]) fail(ErrorClass::not_same, "{} is not the same on every rank", what);
}

bool FileGroup::any(bool flag) {
  int found = flag ? 1 : 0;
  idle_collectives().allreduce(&found, &found, 1, Basic::int_, Builtin::bor);
  return found != 0;
}

bool FileGroup::same(Count value) {
  std::array<Count, 2> least{value, ~value};
  idle_collectives().allreduce(least.data(), least.data(), least.size(), Basic::int64_t,
                               Builtin::min);
  return least[0] == ~least[1];
}

Count FileGroup::from_root(Count value) {
  idle_collectives().bcast(&value, sizeof value, 0);
  return value;
}

std::vector<Count> FileGroup::from_all(Count value) {
  idle_collectives();
  return gather_from_all(*comm_, value).local;
}

}  // namespace weft::io
