#pragma once

#include <span>
#include <string>
#include <string_view>

#include "tools/weftrun/option_reader.hpp"

// Every option of weftrun, Hydra and Open MPI's mpirun. The parser, --help and
// docs/weftrun-options.md all follow this table.
namespace weft::weftrun {

struct OptionRow {
  std::string_view names;  // between blanks; each is taken with one dash or two
  std::string_view value;  // what it is called, or empty for none; two words if it is a pair
  std::string_view help;   // in a section that is refused, the reason
  // A pair comes as NAME=VALUE. Null if the option has no effect.
  void (*take)(OptionReader&, const std::string& value) = nullptr;
};

struct OptionSection {
  std::string_view title;
  std::span<const OptionRow> rows;
  bool refused = false;
};

std::span<const OptionSection> option_table();

}  // namespace weft::weftrun
