#include "core/mpit/categories.hpp"

#include <numeric>

#include "core/base/settings.hpp"
#include "core/mpit/events.hpp"
#include "core/mpit/performance.hpp"

namespace weft::mpit {
namespace {

std::vector<int> first_indices(std::size_t count) {
  std::vector<int> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

}  // namespace

std::vector<Category> list_categories() {
  const std::vector<PerformanceVariable> variables = list_performance_variables();
  std::vector<Category> all{
      {.name = "settings",
       .help = "The WEFT_ environment variables.",
       .control_variables = first_indices(setting_table().size())},
      {.name = "queues",
       .help = "Messages, sends and receives that wait for each other.",
       .events = first_indices(event_types.size())},
      {.name = "transports", .help = "What each transport has carried."},
  };
  for (Category& category : all) {
    for (int index = 0; const PerformanceVariable& variable : variables) {
      if (variable.category == category.name) category.performance_variables.push_back(index);
      ++index;
    }
  }
  all.push_back({.name = "weft", .help = "All of Weft.", .categories = first_indices(all.size())});
  return all;
}

}  // namespace weft::mpit
