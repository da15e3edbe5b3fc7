#include "abi/check/calls.hpp"
#include "core/io/file.hpp"

namespace weft::bindings::checks {
namespace {

check::Members* members_of_file(MPI_File handle) {
  const auto found = ledger().files.find(&object_of<File>(handle));
  return found != ledger().files.end() ? &found->second : nullptr;
}

int access_file(Proceed& proceed, MPI_File file, const TypedData& typed, Access access,
                MPI_Request* request) {
  check::Members* members = members_of_file(file);
  const Ref<BufferUse> buffers = new_buffer_use();
  buffers->add(typed.data, access);
  begin_use(*buffers, request == nullptr);
  if (name_has("_all") || name_has("_ordered"))
    meet(members, request == nullptr && !name_has("_begin"));
  if (proceed() == MPI_SUCCESS && request != nullptr) track(*request, buffers);
  return proceed();
}

}  // namespace

int file_open(Proceed& proceed, MPI_Comm handle, MPI_File* file) {
  check::Members* parent = checker().agreements.members_of(object_of<Comm>(handle));
  if (parent == nullptr) return proceed();
  const check::Members own = check::Checker::offspring(*parent);
  meet(parent, true);
  if (proceed() == MPI_SUCCESS) ledger().files[&object_of<File>(*file)] = own;
  return proceed();
}

int file_close(Proceed& proceed, MPI_File* file) {
  meet(members_of_file(output(file, "fh")), true);
  ledger().files.erase(&object_of<File>(*file));
  return proceed();
}

int file_collective(Proceed& proceed, MPI_File file) {
  meet(members_of_file(file), true);
  return proceed();
}

int file_read(Proceed& proceed, MPI_File file, void* buf, Count count, MPI_Datatype datatype,
              MPI_Request* request) {
  return access_file(proceed, file, typed_data(buf, count, datatype), Access::write, request);
}

int file_write(Proceed& proceed, MPI_File file, const void* buf, Count count, MPI_Datatype datatype,
               MPI_Request* request) {
  return access_file(proceed, file, typed_data(buf, count, datatype), Access::read, request);
}

}  // namespace weft::bindings::checks
