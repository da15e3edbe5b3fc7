#include "core/comm/resources.hpp"

#include <algorithm>
#include <array>

#include "core/comm/constructors.hpp"
#include "core/comm/exchange.hpp"
#include "core/comm/hints.hpp"
#include "core/runtime/job.hpp"
#include "core/runtime/topology.hpp"

namespace weft {
namespace {

constexpr std::string_view shared_memory = "mpi_shared_memory";

std::string resource_name(const HardwareLevel& level) { return text("hwloc://{}", level.name); }

std::optional<Color> hardware_color(HostId host, const Hints& hints) {
  const auto name = find_word(hints, resource_key);
  if (!name) return std::nullopt;
  if (name == shared_memory) return Color{host};
  const auto level = hardware_level(*name);
  if (!level || !level->instance) return std::nullopt;
  return Color{host, *level->instance};
}

// Process sets belong to sessions, so a communicator of the world model is in none.
std::optional<Color> process_set_color(const Comm& parent, std::string_view name) {
  const Session* session = parent.session();
  if (session == nullptr || !Session::has_process_set(name)) return std::nullopt;
  const ProcessName first = parent.job().name_of((*session->members_of(name))[0]);
  return Color{first.job, first.rank};
}

// For the types under which a process's color does not depend on where the others run.
std::optional<Color> own_color(const Comm& parent, SplitType type, const Hints& hints) {
  const HostId host = parent.job().host();
  const auto process_set = find_word(hints, "mpi_pset_name");
  switch (type) {
    case SplitType::shared:
      return Color{host};
    case SplitType::hardware_guided:
      return hardware_color(host, hints);
    case SplitType::resource_guided:
      return process_set ? process_set_color(parent, *process_set) : hardware_color(host, hints);
    case SplitType::guided_or_alone:
      return hardware_color(host, hints).value_or(Color{host, -1 - parent.rank()});
    case SplitType::cluster:
      return Color{};
    default:
      return std::nullopt;
  }
}

// Where a process runs.
struct Place {
  static constexpr int max_levels = 16;
  static constexpr int unconfined = -1;

  Place() = default;
  Place(HostId on, const std::vector<HardwareLevel>& levels) : host(on) {
    for (std::size_t depth = 0; depth < instances.size(); ++depth) {
      instances.at(depth) =
          depth < levels.size() ? levels[depth].instance.value_or(unconfined) : unconfined;
    }
  }

  HostId host = 0;
  std::array<int, max_levels> instances{};
};

// The largest piece of hardware that holds this process but not all the others.
std::optional<Color> unguided_color(const std::vector<HardwareLevel>& levels, const Place& mine,
                                    const Gathered<Place>& places, Hints& hints) {
  const auto someone = [&](auto is_apart) {
    return std::ranges::any_of(places.local, is_apart) ||
           std::ranges::any_of(places.remote, is_apart);
  };
  if (someone([&](const Place& other) { return other.host != mine.host; })) {
    hints.set(resource_key, shared_memory);
    return Color{mine.host};
  }
  for (int depth = 0; depth < Place::max_levels; ++depth) {
    const int instance = mine.instances.at(depth);
    if (instance == Place::unconfined) continue;
    if (someone([&](const Place& other) { return other.instances.at(depth) != instance; })) {
      hints.set(resource_key, resource_name(levels[depth]));
      return Color{mine.host, std::int64_t{instance} * Place::max_levels + depth};
    }
  }
  return std::nullopt;
}

}  // namespace

Ref<Comm> split_by_resource(Comm& parent, SplitType type, int key, Hints& hints) {
  // A caller that passes `none` cannot know what the others pass, so every type makes this
  // exchange. Only the unguided one has to load hwloc for it.
  const auto levels =
      type == SplitType::hardware_unguided ? hardware_levels() : std::vector<HardwareLevel>{};
  const Place mine(parent.job().host(), levels);
  const auto places = gather_from_all(parent, mine);

  const auto color = type == SplitType::hardware_unguided
                         ? unguided_color(levels, mine, places, hints)
                         : own_color(parent, type, hints);
  return split_comm(parent, color, key);
}

Hints hardware_resources() {
  Hints hints;
  for (const HardwareLevel& level : hardware_levels()) {
    if (level.present) hints.set(resource_name(level), level.instance ? "true" : "false");
  }
  return hints;
}

}  // namespace weft
