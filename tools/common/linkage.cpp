#include "tools/common/linkage.hpp"

#include <cstring>

#include "core/base/words.hpp"
#include "tools/audit.h"
#include "tools/common/redirect.hpp"

namespace weft {
namespace {

// A line is "NAME => PATH (ADDRESS)", "PATH (ADDRESS)" or "NAME => not found".
void note_library(std::string_view line, Linkage& linkage) {
  constexpr std::string_view arrow = " => ";
  const std::size_t middle = line.find(arrow);
  line = line.substr(0, line.rfind(" (0x"));
  const std::string name = std::filesystem::path(line.substr(0, middle)).filename();
  const std::filesystem::path file =
      middle == std::string_view::npos ? line : line.substr(middle + arrow.size());
  if (file == "not found") return linkage.absent_libraries.push_back(name);
  for (const InstalledAbi& abi : installed_abis) {
    for (const std::string_view soname : words_of(abi.sonames)) {
      std::error_code ignored;
      if (equivalent(file, abi.folder() / soname, ignored)) {
        linkage.abis.emplace(&abi, name);
      } else if (name == soname) {
        linkage.foreign_mpi = file;
      }
    }
  }
}

// A line is "NAME\t(PATH)", perhaps with a version after the name.
void note_symbol(std::string_view line, Linkage& linkage) {
  const std::string name(line.substr(0, line.find_first_of(",\t")));
  const std::string_view path = line.substr(line.find("\t(") + 2);
  // A plug-in gets other symbols from the program that loads it.
  if (strcasestr(name.c_str(), "mpi") != nullptr)
    linkage.absent_symbols.push_back({name, std::string(path.substr(0, path.size() - 1))});
}

}  // namespace

Linkage trace_linkage(const std::string& file, SymbolCheck check, const Command& folders) {
  redirect_to_weft({file});
  std::string search = text("LD_LIBRARY_PATH={}", environment("LD_LIBRARY_PATH"));
  for (const std::string& folder : folders) search += ":" + folder;
  Command command = {"env", "LC_ALL=C", WEFT_LIST_FOREIGN_MPI, search, "ldd"};
  if (check == SymbolCheck::at_load) command.emplace_back("--data-relocs");
  if (check == SymbolCheck::all) command.emplace_back("--function-relocs");
  command.push_back(std::filesystem::absolute(file));

  const std::string output = output_of(command);
  constexpr std::string_view undefined = "undefined symbol: ";
  constexpr std::string_view foreign = WEFT_FOREIGN_MPI_LINE;
  Linkage linkage;
  for (const std::string_view line : split(output, '\n')) {
    if (line.starts_with('\t')) note_library(line.substr(1), linkage);
    if (line.starts_with(undefined)) note_symbol(line.substr(undefined.size()), linkage);
    if (line.starts_with(foreign)) linkage.foreign_mpi = line.substr(foreign.size());
  }
  return linkage;
}

}  // namespace weft
