#include "abi/bindings/frame/handles.hpp"

#include <utility>

#include "abi/world.hpp"

namespace weft::bindings {

// The other ABI among whose predefined handles this number lies, as --abi names it, or null. Open
// MPI's are symbols, which the linker misses.
static const char* abi_of_stray_handle(std::uintptr_t bits) {
#ifndef MPICH
  if (bits >> 29 == 0b010 && (bits & 0x03ff0000) == 0) return "mpich";
#endif
  if (Abi::dynamic_base != 0 && bits >= 0x100 && bits < 0x300) return "standard";
  return nullptr;
}

void fail_handle(ErrorClass error_class, const char* noun, const char* name, std::uintptr_t bits) {
  if (name == nullptr) {
    if (const char* abi = abi_of_stray_handle(bits)) {
      fail(error_class,
           "{0:#x} is not a valid {1} handle, but looks like one of the {2} ABI; if a part of the "
           "program was built for that, build the rest with --abi={2}",
           bits, noun, abi);
    }
    fail(error_class, "{:#x} is not a valid {} handle; it may have been freed", bits, noun);
  }
  if (error_class == ErrorClass::comm && bits != bits_of<Comm>(MPI_COMM_NULL)) {
    fail(error_class, "{} cannot be used {}", name,
         world_initialized() ? "after MPI_Finalize" : "before MPI_Init");
  }
  fail(error_class, "{} is not a valid {} here",
       std::string_view(name) == "unnamed" ? "this predefined handle" : name, noun);
}

const Hints& hints_of(MPI_Info info, const char* /*parameter*/) {
  static constinit Immortal<Hints> none;
  return info == MPI_INFO_NULL ? *none : object_of<Info>(info).hints();
}

MPI_Info publish_hints(Hints hints) { return publish(make_ref<Info>(std::move(hints))); }

}  // namespace weft::bindings
