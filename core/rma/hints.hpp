#pragma once

#include "core/object/info.hpp"

namespace weft::rma {

// Every hint that a window knows, with its default.
Hints default_hints();

// Takes over the known keys whose values are valid.
void adopt_hints(Hints& in_force, const Hints& given);

inline bool is_set(const Hints& in_force, std::string_view key) {
  return in_force.find(key) == "true";
}

}  // namespace weft::rma
