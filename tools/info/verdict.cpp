#include "tools/info/verdict.hpp"

#include <elf.h>

#include <algorithm>
#include <fstream>

#include "tools/common/foreign_mpi.hpp"
#include "tools/common/linkage.hpp"

namespace weft {
namespace {

bool is_elf(const std::string& file) {
  std::string start(SELFMAG, '\0');
  if (!std::ifstream(file, std::ios::binary).read(start.data(), SELFMAG) && errno == EACCES)
    fail_system("read the program");
  return start == ELFMAG;
}

Compatibility no(const std::string& reason) { return {false, reason + ": Weft cannot run it"}; }

std::string first_names(const std::vector<Linkage::AbsentSymbol>& symbols) {
  constexpr std::size_t names_shown = 10;
  Command names;
  for (const auto& symbol : symbols) {
    if (names.size() < names_shown) names.push_back(symbol.name);
  }
  return shell_line(names);
}

// A vendor's Fortran or C++ library, most of whose functions a program never calls.
bool is_companion(const std::filesystem::path& library) {
  return library.filename().native().starts_with("libmpi");
}

Compatibility judge_symbols(const std::string& file, const std::string& need,
                            const std::vector<Linkage::AbsentSymbol>& absent) {
  if (absent.empty()) return {true, need + ": Weft can run it"};
  const auto but_also = [&](const auto& symbols) {
    return text("{}, but also {}, which Weft lacks", need, first_names(symbols));
  };
  const auto at_load = trace_linkage(file, SymbolCheck::at_load).absent_symbols;
  if (!at_load.empty()) return no(but_also(at_load));
  if (std::ranges::all_of(absent, is_companion, &Linkage::AbsentSymbol::wanted_by)) {
    return {true, text("{}: Weft can run it, unless its MPI's own libraries call {}", need,
                       first_names(absent))};
  }
  return {false, but_also(absent) + ": Weft cannot run it past such a call"};
}

Compatibility judge_without_weft(const std::string& file, const Linkage& linkage) {
  if (!linkage.absent_libraries.empty())
    return no(text("needs {}, which cannot be found", shell_line(linkage.absent_libraries)));
  if (has_mpi_inside(file)) return no("has its MPI linked statically");
  return {false,
          "is linked to no MPI library; if it loads one as it runs, as Python does, ask about "
          "that module"};
}

}  // namespace

Compatibility judge_program(const std::string& name) {
  const std::string file =
      std::filesystem::absolute(std::filesystem::is_regular_file(name) ? name : find_program(name));
  if (!is_elf(file)) return {false, "is no binary; ask about the MPI program that it starts"};
  const Linkage linkage = trace_linkage(file, SymbolCheck::all);
  if (!linkage.foreign_mpi.empty())
    return no(text("needs {}, which Weft does not replace", linkage.foreign_mpi));
  if (linkage.abis.empty()) return judge_without_weft(file, linkage);

  const auto& [abi, soname] = *linkage.abis.begin();
  const std::string need = text("needs the {} ABI ({})", abi->name, soname);
  if (linkage.abis.size() > 1)
    return no(text("{} and the {} ABI at once", need, linkage.abis.rbegin()->first->name));
  if (!linkage.absent_libraries.empty())
    return no(text("{}, but {} cannot be found", need, shell_line(linkage.absent_libraries)));
  using std::filesystem::perms;
  if ((std::filesystem::status(file).permissions() & (perms::set_uid | perms::set_gid)) !=
      perms::none)
    return no(need + ", but the loader does not redirect a set-ID program");
  return judge_symbols(file, need, linkage.absent_symbols);
}

}  // namespace weft
