// What the Fortran libraries of MPICH 3, Intel MPI and their relatives take from their core
// library, beside the functions of the API tables. From MPICH 3.4 on they define the variables
// themselves, and the loader gives both libraries one copy.

#include <dlfcn.h>
#include <mpi.h>

#include <cstdlib>

namespace {

// The function of this name in the library that holds `address`, or in those that it needs.
void* function_seen_from(void* address, const char* name) {
  Dl_info place{};
  void* library =
      dladdr(address, &place) != 0 ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (library == nullptr) return nullptr;
  void* function = dlsym(library, name);
  dlclose(library);
  return function;
}

void call_intel_f08_reduction(const void* in, void* inout, int count, MPI_Datatype datatype,
                              void* function) {
  reinterpret_cast<void (*)(const void**, void**, int*, MPI_Datatype*)>(function)(
      &in, &inout, &count, &datatype);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// The common blocks of mpif.h, as abi/api/fortran/sentinels.api has them. A Fortran program's own
// definitions win, and linkers warn if those are more aligned than these.
alignas(64) MPI_Fint mpipriv1_[2 + MPI_F_STATUS_SIZE];
alignas(64) MPI_Fint mpipriv2_[MPI_F_STATUS_SIZE + 1];
alignas(64) char mpiprivc_[2];
alignas(64) MPI_Fint mpifcmb5_;
alignas(64) MPI_Fint mpifcmb9_;
alignas(64) MPI_Fint mpifcmba_;

// Where the sentinels are, once mpirinitf_ has run.
int MPIR_F_NeedInit = 1;
void* MPIR_F_MPI_BOTTOM;
void* MPIR_F_MPI_IN_PLACE;
void* MPIR_F_MPI_UNWEIGHTED;
void* MPIR_F_MPI_WEIGHTS_EMPTY;
void* MPIR_F_MPI_BUFFER_AUTOMATIC;
void* MPI_F_ERRCODES_IGNORE;
void* MPI_F_ARGVS_NULL;

extern const MPI_Fint MPII_F_TRUE = 1;
extern const MPI_Fint MPII_F_FALSE = 0;
extern const MPI_Fint MPIR_F_TRUE = 1;
extern const MPI_Fint MPIR_F_FALSE = 0;

void mpirinitf_() {
  // A library with a function of its own gets this one if Weft comes first in the loader's order.
  // Its own may do more, and sees the common blocks that its callers see.
  void* own = function_seen_from(__builtin_return_address(0), "mpirinitf_");
  if (own != nullptr && own != reinterpret_cast<void*>(mpirinitf_))
    return reinterpret_cast<void (*)()>(own)();

  MPIR_F_MPI_BOTTOM = &mpipriv1_[0];
  MPIR_F_MPI_IN_PLACE = &mpipriv1_[1];
  MPI_F_STATUS_IGNORE = &mpipriv1_[2];
  MPI_F_STATUSES_IGNORE = &mpipriv2_[0];
  MPI_F_ERRCODES_IGNORE = &mpipriv2_[MPI_F_STATUS_SIZE];
  MPI_F_ARGVS_NULL = &mpiprivc_[0];
  MPIR_F_MPI_UNWEIGHTED = &mpifcmb5_;
  MPIR_F_MPI_WEIGHTS_EMPTY = &mpifcmb9_;
  MPIR_F_MPI_BUFFER_AUTOMATIC = &mpifcmba_;
}

// With this pair the library raises an error of its own, never for a particular communicator.
int MPIR_Err_create_code(int /*earlier*/, int /*fatal*/, const char* /*function*/, int /*line*/,
                         int error_class, ...) {
  return error_class;
}

int MPIR_Err_return_comm(void* /*comm*/, const char* /*function*/, int code) {
  PMPI_Comm_call_errhandler(MPI_COMM_WORLD, code);
  return code;
}

// Intel's mpi_f08 passes a reduction the addresses of its buffers by reference.
int MPII_Op_set_cxx(MPI_Op op, void* caller);
void MPII_Op_set_f08(MPI_Op op) {
  MPII_Op_set_cxx(op, reinterpret_cast<void*>(call_intel_f08_reduction));
}

void* impi_malloc(std::size_t size) { return std::malloc(size); }
void* impi_realloc(void* block, std::size_t size) { return std::realloc(block, size); }
void impi_free(void* block) { std::free(block); }
}
#pragma GCC visibility pop
