#pragma once

#include <string>

// The ranks of a program whose MPI is not Weft would each run as a job of one. Variables in their
// environment make such an MPI fail when it is initialized, and no sooner.
namespace weft {

// Affects the programs that this process starts. `weft_exec` is that program's path.
void forbid_foreign_mpi(const std::string& weft_exec);
// Undoes that, also if it was done by an ancestor.
void allow_foreign_mpi();

}  // namespace weft
