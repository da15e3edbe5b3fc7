// weft-info: describes this installation, or what a program needs of it.

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "core/base/settings.hpp"
#include "core/base/words.hpp"
#include "core/runtime/pmix_found.hpp"
#include "tools/common/abis.hpp"
#include "tools/common/program.hpp"
#include "tools/info/cluster.hpp"
#include "tools/info/verdict.hpp"
#include "transports/ofi/ofi.hpp"

namespace weft {
namespace {

struct MissingFunction {
  std::string_view chapter;
  std::string_view name;
};

std::string describe_abis() {
  std::string lines = "ABIs\n";
  for (const InstalledAbi& abi : installed_abis) {
    lines += text("  {:<9} {}\n", abi.name, (abi.header_folder() / "mpi.h").native());
    for (const std::string_view soname : words_of(abi.sonames)) {
      const std::filesystem::path library = abi.folder() / soname;
      lines += text("  {:<9} {}{}\n", "", library.native(), exists(library) ? "" : " (absent)");
    }
  }
  return lines;
}

std::string describe_transports() {
  std::string providers;
  for (const std::string& line : describe_ofi_providers())
    providers += text("{:<12}{}\n", "", line);
  return text(
      "Transports\n"
      "  shm       Shared memory, between the ranks of a host\n"
      "  ofi       A libfabric provider, which also matches the messages\n{}"
      "  tcp       TCP, within a host or between hosts\n",
      providers);
}

std::string describe_launchers() {
  return text(
      "Launchers\n"
      "  weftrun   Weft's own, on one host\n"
      "  pmi       PMI-1: MPICH's mpiexec, srun --mpi=pmi2\n"
      "  pmix      {}\n",
      WEFT_HAS_PMIX != 0 ? "PMIx: Open MPI's mpirun, srun --mpi=pmix" : "Left out of this build");
}

std::string describe_settings() {
  std::string lines = "Settings";
  for (const Setting& setting : setting_table()) {
    lines += text("\n  {}={}", setting.name, setting.value());
    if (setting.given())
      lines += text(" (default: {})", shell_line({std::string(setting.default_value)}));
    lines += text("\n      {}\n      Accepts {}.", setting.help, setting.accepted());
  }
  return lines;
}

void print_missing() {
  const std::vector<MissingFunction> functions = {
#include "abi/api/missing_functions.inc"
  };
  for (const auto& [chapter, name] : functions) print_line(text("{:<15} {}", chapter, name));
}

int run(const Command& arguments) {
  CLI::App app("Shows Weft's version, ABIs, transports and settings.", "weft-info");
  app.set_version_flag("-V,--version", "Weft " WEFT_VERSION);
  const CLI::Option* missing =
      app.add_flag("--missing")
          ->description("List only the MPI functions that are not implemented, by chapter");
  const CLI::Option* tests_cluster =
      app.add_flag("--cluster")
          ->description("As a job on several hosts, test the path from each host to the next");
  std::string program;
  app.add_option("PROGRAM", program, "Say only which ABI this needs, and whether Weft can run it");
  try {
    app.parse(Command(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : status_usage;
  }
  if (*tests_cluster) return cluster::test_cluster();
  if (*missing) {
    print_missing();
    return 0;
  }
  if (!program.empty()) {
    const Compatibility verdict = judge_program(program);
    print_line(text("{} {}", shell_line({program}), verdict.sentence));
    return verdict.can_run ? 0 : 1;
  }
  point_out_unknown_settings();
  print_line(text("Weft {}\n\n{}\n{}\n{}\n{}", WEFT_VERSION, describe_abis(), describe_transports(),
                  describe_launchers(), describe_settings()));
  settings();  // refuses a bad value, now that all are on show
  return 0;
}

}  // namespace
}  // namespace weft

int main(int argc, char** argv) { return weft::run_program("weft-info", argc, argv, weft::run); }
