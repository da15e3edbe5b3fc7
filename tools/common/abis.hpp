#pragma once

#include <filesystem>
#include <string_view>

namespace weft {

// Where one ABI's files are installed.
struct InstalledAbi {
  std::string_view name;
  std::string_view sonames;      // joined by spaces
  std::string_view c_libraries;  // what follows -l, joined by spaces
  std::string_view cxx_libraries;
  std::string_view fortran_libraries;
  // How those symbols start that only code for this ABI has, joined by spaces.
  std::string_view telling_symbols;

  std::filesystem::path header_folder() const;
  std::filesystem::path folder() const;
};

inline constexpr InstalledAbi installed_abis[] = {
    {"standard", "libmpi_abi.so.1", "mpi_abi", "weft_cxx mpi_abi", "weft_fortran mpi_abi",
     "weft_in_place_"},
    {"mpich", "libmpi.so.12 libmpich.so.12", "mpich", "weft_cxx_mpich mpich",
     "weft_fortran_mpich mpich", "mpipriv1_ MPIR_Dup_fn MPIR_F08_MPI_ MPI_UNWEIGHTED"},
    {"openmpi", "libmpi.so.40 libmpi_cxx.so.40 libmpi_mpifh.so.40", "mpi", "mpi_cxx mpi",
     "mpi_mpifh mpi", "ompi_mpi_ mpi_fortran_in_place_"},
};

// Holds weft/, with Weft's own headers.
std::filesystem::path include_folder();

}  // namespace weft
