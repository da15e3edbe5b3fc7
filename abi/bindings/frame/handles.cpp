#include "abi/bindings/frame/handles.hpp"

#include <utility>

#include "abi/world.hpp"

namespace weft::bindings {

void fail_handle(ErrorClass error_class, const char* noun, const char* name, std::uintptr_t bits) {
  if (name == nullptr) {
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
