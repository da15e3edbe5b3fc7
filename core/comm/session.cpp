#include "core/comm/session.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <string>

#include "core/comm/hints.hpp"

namespace weft {
namespace {

constexpr std::string_view level_key = "thread_level";
constexpr std::array<std::string_view, 4> thread_level_names{
    "MPI_THREAD_SINGLE", "MPI_THREAD_FUNNELED", "MPI_THREAD_SERIALIZED", "MPI_THREAD_MULTIPLE"};

constexpr std::string_view world_set = "mpi://WORLD";
constexpr std::string_view self_set = "mpi://SELF";
constexpr std::array<std::string_view, 2> set_names{world_set, self_set};

}  // namespace

ThreadLevel requested_thread_level(const Hints& hints) {
  const auto name = find_word(hints, level_key);
  if (!name) return ThreadLevel::multiple;
  const auto* found = std::ranges::find(thread_level_names, *name);
  if (found == thread_level_names.end()) {
    fail(ErrorClass::info_value, "{} is \"{}\", not one of {}, {}, {} and {}", level_key, *name,
         thread_level_names[0], thread_level_names[1], thread_level_names[2],
         thread_level_names[3]);
  }
  return static_cast<ThreadLevel>(found - thread_level_names.begin());
}

Hints Session::hints() const {
  Hints hints;
  hints.set(level_key, thread_level_names.at(static_cast<std::size_t>(level_)));
  report_memory_kinds(hints);
  return hints;
}

std::span<const std::string_view> Session::process_sets() { return set_names; }

bool Session::has_process_set(std::string_view name) {
  return std::ranges::any_of(set_names, [&](auto set) { return boost::iequals(name, set); });
}

// MPICH takes the names in any case, and programs rely on it.
Ref<PeerList> Session::members_of(std::string_view process_set) const {
  if (boost::algorithm::iequals(process_set, world_set))
    return make_ref<PeerList>(0, job_.placement().size);
  if (boost::algorithm::iequals(process_set, self_set)) return make_ref<PeerList>(job_.self(), 1);
  fail(ErrorClass::arg, "there is no process set \"{}\"; the sets are {} and {}", process_set,
       world_set, self_set);
}

Hints Session::hints_of(std::string_view process_set) const {
  Hints hints;
  hints.set("mpi_size", std::to_string(members_of(process_set)->size()));
  return hints;
}

}  // namespace weft
