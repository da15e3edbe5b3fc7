#include "transports/ofi/adapters.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include "core/base/files.hpp"
#include "core/base/words.hpp"
#include "datatypes/text.hpp"

namespace weft::ofi {
namespace {

namespace fs = std::filesystem;

struct Driver {
  std::string_view name;
  AdapterKind kind = AdapterKind::verbs;
  int completions = 1 << 18;  // what libfabric asks for unless it is told otherwise
};

// A software device has no driver. The last row is for any other.
constexpr Driver drivers[] = {
    {.name = "hfi1", .kind = AdapterKind::omni_path},
    {.name = "efa", .kind = AdapterKind::efa},
    {.name = "mlx4_core", .completions = (1 << 22) - 1},
    {.name = "mlx5_core", .completions = (1 << 22) - 1},
    {.name = "", .completions = (1 << 15) - 1},
    {.name = "*"},
};

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code absent;
  std::vector<fs::path> paths(fs::directory_iterator(folder, absent), {});
  std::ranges::sort(paths);
  return paths;
}

// Negative if the file has no such word, or that is no number. A fraction is dropped.
std::int64_t number_in(const fs::path& file, std::size_t word = 0) {
  const std::string content = read_file(file).value_or("");
  const std::vector<std::string_view> words = words_of(content);
  if (word >= words.size()) return -1;
  return parse_integer(words[word].substr(0, words[word].find_first_of(".:"))).value_or(-1);
}

LinkClass best_link_of(const fs::path& device) {
  constexpr int active = 4;
  LinkClass best;
  for (const fs::path& port : entries_of(device / "ports")) {
    if (number_in(port / "state") != active) continue;
    best = std::max(best, {read_file(port / "link_layer").value_or("").starts_with("InfiniBand"),
                           number_in(port / "rate")});
  }
  return best;
}

// An adapter that has no node is as near as any.
int distance_to(const fs::path& device, const Cpus& cpus, const fs::path& nodes) {
  const fs::path distances =
      nodes / text("node{}/distance", number_in(device / "device/numa_node"));
  std::map<std::int64_t, fs::path> by_number;  // which is the order of the distances
  for (const fs::path& node : entries_of(nodes)) {
    const std::string name = node.filename();
    if (name.starts_with("node")) by_number[parse_integer(name.substr(4)).value_or(-1)] = node;
  }
  std::optional<std::int64_t> least;
  for (std::size_t place = 0; const auto& entry : by_number) {
    const std::int64_t distance = number_in(distances, place++);
    const auto is_there = [&](int cpu) {
      std::error_code absent;
      return fs::exists(entry.second / text("cpu{}", cpu), absent);
    };
    if (distance >= 0 && (!least || distance < *least) && std::ranges::any_of(cpus, is_there)) {
      least = distance;
    }
  }
  constexpr int local = 10;
  return static_cast<int>(least.value_or(local));
}

}  // namespace

std::vector<Adapter> find_adapters(const Cpus& cpus, const std::string& sysfs) {
  const fs::path nodes = sysfs + "/devices/system/node";
  std::vector<Adapter> found;
  for (const fs::path& device : entries_of(sysfs + "/class/cxi")) {
    found.push_back({.name = device.filename(),
                     .kind = AdapterKind::slingshot,
                     .distance = distance_to(device, cpus, nodes)});
  }
  for (const fs::path& device : entries_of(sysfs + "/class/infiniband")) {
    std::error_code absent;
    const std::string driver = fs::read_symlink(device / "device/driver", absent).filename();
    const Driver& row = *std::ranges::find(drivers, std::end(drivers) - 1, driver, &Driver::name);
    found.push_back({.name = device.filename(),
                     .kind = row.kind,
                     .software = driver.empty(),
                     .link = best_link_of(device),
                     .distance = distance_to(device, cpus, nodes),
                     .completions = row.completions});
  }
  return found;
}

}  // namespace weft::ofi
