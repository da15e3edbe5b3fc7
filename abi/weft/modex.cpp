// The program's side of the store through which transports exchange their addresses.
#include "datatypes/dss/dss.hpp"
// Comes second: it would look for the header above where that is installed.
#include "abi/weft/modex.h"

#include <numeric>

#include "abi/bindings/frame/handles.hpp"
#include "datatypes/dss/registry.hpp"

namespace weft {
namespace {

static_assert(WEFT_MODEX_MAX_SIZE == Modex::max_value_size);

void require(bool valid) {
  if (!valid) throw dss::Error(WEFT_DSS_ERR_BAD_PARAM, "bad argument");
}

template <class Work>
int code_of(Work work) {
  try {
    work();
    return 0;
  } catch (const dss::Error& error) {
    return error.code();
  } catch (const std::bad_alloc&) {
    return WEFT_DSS_ERR_OUT_OF_RESOURCE;
  } catch (const Error&) {
    return WEFT_DSS_ERROR;
  }
}

std::string key_of(const weft_component* component) {
  require(component && component->framework && component->name);
  return text("{}.{}.{}.{}", component->framework, component->name, component->major,
              component->minor);
}

Comm& comm_of(MPI_Comm handle) {
  Comm* comm = bindings::find_object<Comm>(handle);
  require(comm != nullptr);
  return *comm;
}

void publish(const char* key, const void* data, size_t size) {
  require(key && (data || size == 0) && size <= Modex::max_value_size);
  const Locked locked(process_lock);
  process_modex().put(Space::user, key, {static_cast<const std::byte*>(data), size});
}

// The caller holds the engine lock for as long as it uses the bytes.
std::optional<Modex::Bytes> look_up(const char* key, MPI_Comm handle, int rank) {
  const Group& group = comm_of(handle).remote_group();
  require(key && rank >= 0 && rank < group.size());
  return process_modex().get(group.peer(rank), Space::user, key);
}

void fetch(const char* key, MPI_Comm comm, int rank, void** data, size_t* size) {
  require(data && size);
  *data = nullptr;
  *size = 0;
  const Locked locked(process_lock);
  const auto value = look_up(key, comm, rank);
  if (!value) return;
  auto* copy = static_cast<std::byte*>(std::malloc(std::max<size_t>(value->size(), 1)));
  if (!copy) throw std::bad_alloc();
  std::copy(value->begin(), value->end(), copy);
  *data = copy;
  *size = value->size();
}

void exchange_within(MPI_Comm handle) {
  const Locked locked(process_lock);
  const Ref<Comm> comm(&comm_of(handle));
  const std::vector<std::byte> mine = process_modex().snapshot(Space::user);
  const auto my_size = static_cast<Count>(mine.size());
  std::vector<Count> sizes(comm->remote_size());
  comm->collectives().allgather(&my_size, sizes.data(), sizeof my_size);
  std::vector<std::byte> all(std::reduce(sizes.begin(), sizes.end()));
  comm->collectives().allgatherv(mine.data(), my_size, all.data(), sizes);

  Modex::Bytes rest = all;
  for (int rank = 0; rank < comm->remote_size(); ++rank) {
    process_modex().merge(comm->remote_group().peer(rank), rest.first(sizes[rank]));
    rest = rest.subspan(sizes[rank]);
  }
}

// The linker hides what it takes from an archive. Naming the table in this object keeps it
// exported, and so shared with libweft_dss, where the program registers its types.
[[gnu::used]] const void* const shared_user_types = &weft_private_dss_types;

}  // namespace
}  // namespace weft

int weft_modex_send(const weft_component* component, const void* data, size_t size) {
  return weft::code_of([&] { weft::publish(weft::key_of(component).c_str(), data, size); });
}

int weft_modex_send_string(const char* key, const void* data, size_t size) {
  return weft::code_of([&] { weft::publish(key, data, size); });
}

int weft_modex_send_key_value(const char* key, const void* value, weft_dss_type type) {
  return weft::code_of([&] {
    const weft::dss::Buffer buffer(WEFT_DSS_DESCRIBED);
    buffer.check(weft_dss_pack(buffer.get(), value, 1, type));
    weft::publish(key, buffer.bytes().data(), buffer.bytes().size());
  });
}

int weft_modex_exchange(MPI_Comm comm) {
  return weft::code_of([&] { weft::exchange_within(comm); });
}

int weft_modex_recv(const weft_component* component, MPI_Comm comm, int rank, void** data,
                    size_t* size) {
  return weft::code_of(
      [&] { weft::fetch(weft::key_of(component).c_str(), comm, rank, data, size); });
}

int weft_modex_recv_string(const char* key, MPI_Comm comm, int rank, void** data, size_t* size) {
  return weft::code_of([&] { weft::fetch(key, comm, rank, data, size); });
}

int weft_modex_recv_key_value(const char* key, MPI_Comm comm, int rank, void* value,
                              weft_dss_type type) {
  using namespace weft;
  return code_of([&] {
    // A user type's unpack function runs with no lock held.
    const auto buffer = [&] {
      const Locked locked(process_lock);
      return dss::Buffer(look_up(key, comm, rank).value_or(Modex::Bytes()), WEFT_DSS_DESCRIBED);
    }();
    int32_t count = 1;
    buffer.check(weft_dss_unpack(buffer.get(), value, &count, type));
  });
}
