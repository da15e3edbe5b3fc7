#include "core/runtime/host_map.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <tsl/robin_map.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "core/base/error.hpp"

namespace weft {
namespace {

template <class T>
std::span<const T> array_in(RecordTable::Bytes record) {
  return {reinterpret_cast<const T*>(record.data()), record.size() / sizeof(T)};
}

template <class T>
RecordTable::Bytes as_record(const std::vector<T>& values) {
  return std::as_bytes(std::span(values));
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

HostMap HostMap::of(std::span<const HostId> id_by_rank) {
  std::vector<HostId> ids;
  std::vector<int> host_by_rank;
  std::vector<int> first_ranks;
  std::vector<int> starts{0};
  tsl::robin_map<HostId, int> numbers;
  for (const HostId id : id_by_rank) {
    const auto [entry, is_new] = numbers.try_emplace(id, static_cast<int>(ids.size()));
    if (is_new) {
      ids.push_back(id);
      first_ranks.push_back(static_cast<int>(host_by_rank.size()));
      starts.push_back(0);
    }
    host_by_rank.push_back(entry->second);
    ++starts[entry->second + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<int> ranks(id_by_rank.size());
  std::vector<int> next = starts;
  for (int rank = 0; rank < std::ssize(ranks); ++rank) ranks[next[host_by_rank[rank]]++] = rank;
  const std::array consecutive{std::byte{std::ranges::is_sorted(host_by_rank)}};
  // The widest come first, so that all are aligned.
  const std::array<RecordTable::Bytes, 6> records{as_record(ids),         as_record(host_by_rank),
                                                  as_record(first_ranks), as_record(ranks),
                                                  as_record(starts),      consecutive};
  return HostMap(RecordTable(RecordTable::lay_out(records)));
}

HostMap::HostMap(RecordTable table)
    : table_(std::move(table)),
      ids_(array_in<HostId>(table_[0])),
      host_by_rank_(array_in<int>(table_[1])),
      first_ranks_(array_in<int>(table_[2])),
      ranks_(array_in<int>(table_[3])),
      starts_(array_in<int>(table_[4])),
      consecutive_(table_[5].front() != std::byte{}) {}

}  // namespace weft
