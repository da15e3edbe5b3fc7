// The variables and predefined callbacks of MPICH's ABI.

#include <mpi.h>

#include "abi/bindings/frame/predefined_callbacks.hpp"

namespace {
// Only their addresses matter.
int unweighted;
int weights_empty;
int all_handles;
}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int* const MPI_UNWEIGHTED = &unweighted;
int* const MPI_WEIGHTS_EMPTY = &weights_empty;
MPIR_T_pvar_handle_s* const MPI_T_PVAR_ALL_HANDLES =
    reinterpret_cast<MPI_T_pvar_handle>(&all_handles);

// MPICH's own Fortran library reads and sets these.
int MPIR_fortran_true = 1;
int MPIR_fortran_false = 0;
int MPIR_F08_MPI_BOTTOM;
int MPIR_F08_MPI_IN_PLACE;
int* MPIR_C_MPI_UNWEIGHTED;
int* MPIR_C_MPI_WEIGHTS_EMPTY;
MPI_F08_status MPIR_F08_MPI_STATUS_IGNORE_OBJ;
MPI_F08_status MPIR_F08_MPI_STATUSES_IGNORE_OBJ;

MPI_Fint* MPI_F_STATUS_IGNORE = nullptr;
MPI_Fint* MPI_F_STATUSES_IGNORE = nullptr;
MPI_F08_status* MPI_F08_STATUS_IGNORE = &MPIR_F08_MPI_STATUS_IGNORE_OBJ;
MPI_F08_status* MPI_F08_STATUSES_IGNORE = &MPIR_F08_MPI_STATUSES_IGNORE_OBJ;

WEFT_DUP_FUNCTION(MPIR_Dup_fn, MPI_Comm)
}
#pragma GCC visibility pop

// MPICH's Fortran library defines these too, as nulls, and its copies may be the live ones.
[[gnu::constructor]] static void set_fortran_sentinels() {
  MPIR_C_MPI_UNWEIGHTED = &unweighted;
  MPIR_C_MPI_WEIGHTS_EMPTY = &weights_empty;
}
