#include "tools/common/foreign_mpi.hpp"

#include "core/runtime/launchers/launcher_tripwires.hpp"
#include "tools/common/program.hpp"

namespace weft {

void watch_for_foreign_mpi(int ranks) {
  ranks > 1 ? forbid_foreign_mpi(program_folder() / "weft-exec") : allow_foreign_mpi();
}

// Stripping leaves these, which a program that only sets those libraries' variables does not have.
bool has_mpi_inside(const std::string& file) {
  return output_of({"grep", "--count", "--max-count=1", "--fixed-strings", "-eMPIR_CVAR_DEBUG_HOLD",
                    "-ehelp-mpi-runtime.txt", "--", file}) == "1\n";
}

std::string explain_foreign_library(const std::string& library) {
  return text(
      "the program's MPI is {}, which Weft does not replace, so the ranks cannot form one job; "
      "rebuild it with weftcc, or start it with that MPI's own launcher",
      library);
}

std::string explain_static_mpi(const std::string& program) {
  return text(
      "{} has its MPI linked statically, which Weft cannot replace; rebuild it with weftcc or with "
      "a shared MPI library, or start it with that MPI's own launcher",
      program);
}

}  // namespace weft
