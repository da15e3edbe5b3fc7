#pragma once

#include <map>
#include <string>

#include "tools/common/abis.hpp"
#include "tools/common/program.hpp"

namespace weft {

// What the loader makes of a file when it is redirected to Weft.
struct Linkage {
  struct AbsentSymbol {
    std::string name;
    std::string wanted_by;  // a path
  };

  // Weft's libraries that it loads, each under the name by which the loader lists it.
  std::map<const InstalledAbi*, std::string> abis;
  // The path of an MPI that the audit module would stop, or of one that escapes the redirection.
  std::string foreign_mpi;
  Command absent_libraries;
  std::vector<AbsentSymbol> absent_symbols;  // only those with "mpi" in their names
};

enum class SymbolCheck { none, at_load, all };

// Asks ldd, which runs none of the file's code. `folders` are searched for its libraries too.
// Changes the loader's variables of this process.
Linkage trace_linkage(const std::string& file, SymbolCheck check, const Command& folders = {});

}  // namespace weft
