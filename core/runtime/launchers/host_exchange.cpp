#include "core/runtime/launchers/host_exchange.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <utility>

#include "core/base/error.hpp"
#include "core/base/log.hpp"
#include "core/base/settings.hpp"

namespace weft {
namespace {

constexpr const char* charter_key = "weft-job";
constexpr const char* root_key = "weft-root";

// Precedes each record on its way to the root.
struct RecordLabel {
  std::uint64_t rank = 0;
  std::uint64_t size = 0;
};

struct Whereabouts {
  HostId host = 0;
  std::int64_t leader = 0;
};

template <class T>
RecordTable::Bytes plain_bytes(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

template <class T>
T plain_value(RecordTable::Bytes bytes) {
  if (bytes.size() != sizeof(T))
    fail(ErrorClass::other, "the ranks run different versions of Weft");
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

std::string_view as_chars(RecordTable::Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::vector<std::byte> sort_into_table(RecordTable::Bytes labelled, int job_size) {
  std::vector<RecordTable::Bytes> records(job_size);
  while (!labelled.empty()) {
    const auto label = plain_value<RecordLabel>(labelled.first(sizeof(RecordLabel)));
    records.at(label.rank) = labelled.subspan(sizeof label, label.size);
    labelled = labelled.subspan(sizeof label + label.size);
  }
  return RecordTable::lay_out(records);
}

// Groups that have one id, as copies of a virtual machine do, get new ones. None keeps it, since a
// process of another job that has it could be on any of them.
HostMap map_of(const RecordTable& whereabouts, std::uint64_t job) {
  std::map<HostId, std::set<std::int64_t>> leaders;
  for (std::size_t rank = 0; rank < whereabouts.size(); ++rank) {
    const auto [host, leader] = plain_value<Whereabouts>(whereabouts[rank]);
    if (std::cmp_equal(leader, rank)) leaders[host].insert(leader);
  }
  std::vector<HostId> ids(whereabouts.size());
  for (std::size_t rank = 0; rank < ids.size(); ++rank) {
    const auto [host, leader] = plain_value<Whereabouts>(whereabouts[rank]);
    ids[rank] = leaders[host].size() == 1 ? host : job + static_cast<HostId>(leader);
  }
  return HostMap::of(ids);
}

}  // namespace

HostExchange::HostExchange(Store& store, const Rank& self, const MakeLeaderTree& make_tree)
    : store_(store), self_(self) {
  meet();
  const StartupWait wait{self_.lifeline};
  leader_ = group_->broadcast(self_.rank, wait);
  if (group_->broadcast(group_->size() == self_.job_size, wait)) return;
  through_store_ = group_->broadcast(!connect_leaders(make_tree), wait);
}

void HostExchange::meet() {
  const StartupWait wait{self_.lifeline};
  const auto join_group = [&] {
    group_.emplace(charter_.meeting_place ^ self_.host ^ geteuid(), key(), self_.rank, wait);
  };
  // Nobody else knows the place yet, so rank 0 leads its host.
  if (self_.rank == 0) {
    charter_ = random_value<Charter>();
    join_group();
    store_.put(charter_key, as_chars(plain_bytes(charter_)));
  }
  fence(wait);
  if (self_.rank != 0) {
    const std::string charter = store_.get(0, charter_key);
    charter_ = plain_value<Charter>(std::as_bytes(std::span(charter)));
    join_group();
  }
  group_->admit_until(store_.begin_fence(), wait);
  store_.end_fence();
}

// The result counts only on the leaders, where it is the same.
bool HostExchange::connect_leaders(const MakeLeaderTree& make_tree) {
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      tree_.reset();
      if (self_.rank != 0 && !settings().verbose) return;
      log("{}; the job starts through the launcher, as it would with WEFT_EXCHANGE=launcher",
          error.what());
    }
  };
  if (group_->leads() && make_tree)
    attempt([&] {
      tree_ = make_tree({{job(), self_.rank}, key(), group_->size(), self_.job_size});
    });
  if (self_.rank == 0) store_.put(root_key, tree_ ? tree_->address() : "");
  fence(StartupWait{self_.lifeline});
  if (!tree_) return false;
  const std::string root = self_.rank == 0 ? tree_->address() : store_.get(0, root_key);
  if (root.empty()) tree_.reset();
  if (tree_) attempt([&] { tree_->connect(root, self_.lifeline); });
  return tree_ != nullptr;
}

void HostExchange::fence(const StartupWait& wait) {
  wait.first_ready({{store_.begin_fence(), POLLIN, 0}});
  store_.end_fence();
}

HostMap HostExchange::locate_ranks() {
  const StartupWait wait{self_.lifeline};
  std::vector<std::byte> all = collect(plain_bytes(Whereabouts{self_.host, leader_}), wait);
  const HostMap own = group_->leads() ? map_of(RecordTable(std::move(all)), job()) : HostMap();
  return HostMap(share(own.block(), wait));
}

RecordTable HostExchange::exchange(RecordTable::Bytes record, const Meanwhile& meanwhile) {
  const StartupWait wait{self_.lifeline, meanwhile};
  return share(collect(record, wait), wait);
}

std::vector<std::byte> HostExchange::collect(RecordTable::Bytes record, const StartupWait& wait) {
  if (through_store_) return collect_from_store(record, wait);
  std::vector<std::byte> bytes;
  const auto append = [&bytes](int rank, RecordTable::Bytes its) {
    const RecordLabel label{static_cast<std::uint64_t>(rank), its.size()};
    const std::size_t start = bytes.size();
    bytes.resize(start + sizeof label + its.size());
    std::ranges::copy(its, std::ranges::copy(plain_bytes(label), &bytes[start]).out);
  };
  group_->gather(record, append, wait);
  try {
    if (tree_) tree_->gather(bytes, wait);
    if (self_.rank == 0) bytes = sort_into_table(bytes, self_.job_size);
    if (tree_) tree_->broadcast(bytes, wait);
  } catch (const Error&) {
    wait.let_other_report();
    throw;
  }
  return bytes;
}

std::vector<std::byte> HostExchange::collect_from_store(RecordTable::Bytes record,
                                                        const StartupWait& wait) {
  const std::string name = text("weft-record{}", rounds_++);
  store_.put(name, as_chars(record));
  fence(wait);
  if (!group_->leads()) return {};
  std::vector<std::string> values(self_.job_size);
  std::vector<RecordTable::Bytes> records;
  for (int rank = 0; rank < self_.job_size; ++rank)
    records.push_back(std::as_bytes(std::span(values[rank] = store_.get(rank, name))));
  return RecordTable::lay_out(records);
}

RecordTable HostExchange::share(RecordTable::Bytes block, const StartupWait& wait) {
  return RecordTable(
      group_->share(group_->leads() ? RecordTable::share(block) : Descriptor(), wait));
}

}  // namespace weft
