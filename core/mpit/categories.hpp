#pragma once

#include <string_view>
#include <vector>

namespace weft::mpit {

// Its members are given by their indices.
struct Category {
  std::string_view name;
  std::string_view help;
  std::vector<int> control_variables{};
  std::vector<int> performance_variables{};
  std::vector<int> events{};
  std::vector<int> categories{};
};

// The control variables are the rows of the settings' table.
std::vector<Category> list_categories();

}  // namespace weft::mpit
