#include "core/runtime/launchers/launcher_tripwires.hpp"

#include <cstdlib>

#include "core/base/words.hpp"

namespace weft {
namespace {

// Tells the audit module, which catches a shared library, what to run in the program's place.
constexpr const char* reporter_variable = "WEFTRUN_FOREIGN_MPI";

// These reach what that module cannot, such as an MPI inside a stripped or static program. MPICH
// and its relatives want HOST:PORT in the first if they have no PMI_FD, and Open MPI wants the
// names of components in the second. Each fails in MPI_Init, and quotes the value.
constexpr const char* tripwires[] = {"PMI_PORT", "OMPI_MCA_hook"};
// It has no colon or comma, at which they would split it, and nothing that a shell would mind.
constexpr const char* tripwire_text =
    "Weft cannot replace an MPI that is linked statically or not redirected. Each rank would run "
    "alone. Rebuild the program with weftcc or start it with the launcher of its own MPI";

}  // namespace

void forbid_foreign_mpi(const std::string& weft_exec) {
  setenv(reporter_variable, weft_exec.c_str(), 1);
  for (const char* variable : tripwires) setenv(variable, tripwire_text, 1);
}

void allow_foreign_mpi() {
  unsetenv(reporter_variable);
  for (const char* variable : tripwires) {
    if (environment(variable) == tripwire_text) unsetenv(variable);
  }
}

}  // namespace weft
