#pragma once

#include <string>

// An MPI that Weft does not replace: one with another soname, or inside the program.
namespace weft {

// Has the programs that this process starts stop as they initialize one, if `ranks` is above 1.
void watch_for_foreign_mpi(int ranks);

// Whether MPICH, Open MPI or a relative is linked into the file.
bool has_mpi_inside(const std::string& file);

// Why the job cannot go on, and the cure.
std::string explain_foreign_library(const std::string& library);
std::string explain_static_mpi(const std::string& program);

}  // namespace weft
