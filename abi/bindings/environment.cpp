// Versions, clocks and memory.

#include <algorithm>
#include <cstdlib>
#include <ctime>

#include "abi/bindings/frame/guard.hpp"
#include "core/base/machine.hpp"
#include "core/base/words.hpp"
#include "core/comm/hints.hpp"

namespace weft::bindings {

inline void get_version(int& version, int& subversion) {
  version = MPI_VERSION;
  subversion = MPI_SUBVERSION;
}

inline void get_library_version(char* version, int& resultlen) {
  resultlen = write_string(version, text("Weft {} ({} ABI)", WEFT_VERSION, Abi::name),
                           MPI_MAX_LIBRARY_VERSION_STRING);
}

inline void get_processor_name(char* name, int& resultlen) {
  resultlen = write_string(name, this_machine().nodename, MPI_MAX_PROCESSOR_NAME);
}

inline double seconds_from(int (*read)(clockid_t, timespec*)) {
  timespec time{};
  read(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

// Counted from the host's start, so the ranks of one host agree.
inline double wtime() { return seconds_from(::clock_gettime); }
inline double wtick() { return seconds_from(::clock_getres); }

// Addresses wrap, as unsigned numbers do.
inline MPI_Aint aint_add(MPI_Aint base, MPI_Aint displacement) {
  return static_cast<MPI_Aint>(static_cast<std::uintptr_t>(base) +
                               static_cast<std::uintptr_t>(displacement));
}

inline MPI_Aint aint_diff(MPI_Aint left, MPI_Aint right) {
  return static_cast<MPI_Aint>(static_cast<std::uintptr_t>(left) -
                               static_cast<std::uintptr_t>(right));
}

inline void alloc_mem(MPI_Aint size, const Hints& hints, void*& base) {
  if (size < 0) fail(ErrorClass::arg, "size {} is negative", size);
  if (::posix_memalign(&base, alignment_in(hints), static_cast<std::size_t>(size)) != 0) {
    fail(ErrorClass::no_mem, "cannot allocate {} bytes", size);
  }
}

inline void free_mem(void* base) { std::free(base); }

// MPI gives the call no effect; it exists for profilers to intercept.
inline void pcontrol(int /*level*/) {}

inline int supports_gpu() { return 0; }
inline void x_gpu_query_support(int /*gpu_type*/, int& supported) { supported = supports_gpu(); }

}  // namespace weft::bindings

#include <environment.inc>
