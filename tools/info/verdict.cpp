#include "tools/info/verdict.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <map>

#include "core/base/words.hpp"
#include "tools/common/abis.hpp"
#include "tools/common/foreign_mpi.hpp"
#include "tools/common/program.hpp"
#include "tools/common/redirect.hpp"

namespace weft {
namespace {

// What the loader makes of a file when it is redirected to Weft.
struct Linkage {
  std::map<std::string_view, std::string> sonames;  // of Weft's libraries, by ABI
  std::string other_mpi;
  Command absent_libraries;
  Command absent_symbols;
};

void note_library(std::string_view line, Linkage& linkage) {
  const std::string name = std::filesystem::path(line.substr(0, line.find(' '))).filename();
  for (const InstalledAbi& abi : installed_abis) {
    for (const std::string_view soname : words_of(abi.sonames)) {
      if (name == soname || name.starts_with(text("{}.", soname))) {
        linkage.sonames.emplace(abi.name, soname);
        return;
      }
    }
  }
  for (const char* start : {"libmpi.so", "libmpich.so", "libmpich_", "libmpi_cray", "libmpi_gnu",
                            "libmpi_intel", "libmpi_ibm"}) {
    if (name.starts_with(start)) linkage.other_mpi = name;
  }
  if (line.ends_with("=> not found")) linkage.absent_libraries.push_back(name);
}

Linkage trace(const std::string& file) {
  redirect_to_weft({file});
  const std::string output = output_of({"env", "LC_ALL=C", "ldd", "--function-relocs", file});
  constexpr std::string_view undefined = "undefined symbol: ";
  Linkage linkage;
  for (const std::string_view line : split(output, '\n')) {
    if (line.starts_with('\t')) note_library(line.substr(1), linkage);
    if (!line.starts_with(undefined)) continue;
    const std::string_view symbol = words_of(line.substr(undefined.size())).at(0);
    // A plug-in gets other symbols from the program that loads it.
    if (strcasestr(std::string(symbol).c_str(), "mpi") != nullptr)
      linkage.absent_symbols.emplace_back(symbol);
  }
  return linkage;
}

bool is_elf(const std::string& file) {
  std::string start(SELFMAG, '\0');
  if (!std::ifstream(file, std::ios::binary).read(start.data(), SELFMAG) && errno == EACCES)
    fail_system("read the program");
  return start == ELFMAG;
}

Compatibility no(const std::string& reason) { return {false, reason + ": Weft cannot run it"}; }

}  // namespace

Compatibility judge_program(const std::string& name) {
  const std::string file =
      std::filesystem::absolute(std::filesystem::is_regular_file(name) ? name : find_program(name));
  if (!is_elf(file)) return {false, "is no binary; ask about the MPI program that it starts"};
  Linkage linkage = trace(file);
  if (!linkage.other_mpi.empty())
    return no(text("needs {}, whose ABI is none of Weft's three", linkage.other_mpi));
  if (linkage.sonames.empty()) {
    if (has_mpi_inside(file)) return no("has its MPI linked statically");
    return {false,
            "is linked to no MPI library; if it loads one as it runs, as Python does, ask about "
            "that module"};
  }
  const auto& [abi, soname] = *linkage.sonames.begin();
  const std::string need = text("needs the {} ABI ({})", abi, soname);
  if (linkage.sonames.size() > 1)
    return no(text("{} and the {} ABI at once", need, linkage.sonames.rbegin()->first));
  if (!linkage.absent_libraries.empty())
    return no(text("{}, but {} cannot be found", need, shell_line(linkage.absent_libraries)));
  if (!linkage.absent_symbols.empty()) {
    linkage.absent_symbols.resize(std::min<std::size_t>(linkage.absent_symbols.size(), 10));
    return no(text("{}, but also {}, which Weft lacks", need, shell_line(linkage.absent_symbols)));
  }
  using std::filesystem::perms;
  if ((std::filesystem::status(file).permissions() & (perms::set_uid | perms::set_gid)) !=
      perms::none)
    return no(need + ", but the loader does not redirect a set-ID program");
  return {true, need + ": Weft can run it"};
}

}  // namespace weft
