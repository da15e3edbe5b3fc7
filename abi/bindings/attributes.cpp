// Attributes of communicators and datatypes.

#include "abi/bindings/frame/attributes.hpp"

#include <map>

#include "core/p2p/progress/engine.hpp"

namespace weft::bindings {

inline std::optional<int> predefined_value(int keyval) {
  const Placement& placement = process_job->placement();
  switch (key_as_in_c(keyval)) {
    case MPI_TAG_UB:
      return tag_upper_bound;
    case MPI_HOST:
      return MPI_PROC_NULL;
    case MPI_IO:
      return MPI_ANY_SOURCE;
    case MPI_WTIME_IS_GLOBAL:
      return static_cast<int>(placement.one_host);
    case MPI_APPNUM:
      return placement.appnum;
    case MPI_UNIVERSE_SIZE:
      return placement.universe_size;
    case MPI_LASTUSEDCODE:
      return code_for_program(error_codes().last_used());
    case MPIX_FT:
      return static_cast<int>(process_engine->config().tolerates_failures);
    default:
      return std::nullopt;
  }
}

// Every communicator answers for the predefined keys, because libraries ask their own.
inline void get_attr(Comm& comm, int keyval, void*& value, int& flag, int form = 0) {
  // The program keeps pointers to these.
  static Immortal<std::map<int, AttributeValue>> shown;
  const std::optional<int> predefined = predefined_value(keyval);
  if (!predefined) return get_attr<Comm>(comm, keyval, value, flag, form);
  AttributeValue& kept =
      shown->try_emplace(keyval, AttributeValue{.form = AttributeValue::Form::fortran_integer})
          .first->second;
  // Another thread may be reading the value, so it is written only when it changes.
  if (kept.bits != *predefined) kept.bits = *predefined;
  write_attribute(&kept, value, flag, form);
}

inline void set_proxies(int keyval, void* copy_proxy, void* delete_proxy) {
  auto& key = static_cast<ProxiedKeyval&>(object_of<Keyval>(keyval));
  key.copy_proxy = copy_proxy;
  key.delete_proxy = delete_proxy;
}

}  // namespace weft::bindings

#include <attributes.inc>
