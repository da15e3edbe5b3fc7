// What the MPI_T bindings share. These calls have error codes, handles and rules for strings of
// their own, and run no error handler.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <new>

#include "abi/bindings/frame/guard.hpp"
#include "core/mpit/control.hpp"

namespace weft::bindings {

struct Refusal final : std::exception {
  explicit Refusal(int error_code) : code(error_code) {}
  int code;
};

// Calls of MPI_T_init_thread, less those of MPI_T_finalize.
inline int tool_users = 0;

// What a row's `errors=tool` and `errors=tool_start` pass to the guard.
enum class ToolCall : std::uint8_t { tool, tool_start };

template <class Body>
int guard(const char* /*function*/, ToolCall call, Body body) {
  const Locked locked(process_lock);
  if (tool_users == 0 && call != ToolCall::tool_start) return MPI_T_ERR_NOT_INITIALIZED;
  try {
    body();
    return MPI_SUCCESS;
  } catch (const Refusal& refusal) {
    return refusal.code;
  } catch (const Error&) {
    return MPI_T_ERR_INVALID;
  } catch (const std::bad_alloc&) {
    return MPI_T_ERR_MEMORY;
  }
}

// No number is given out twice, so a handle that was freed, or is of another kind, is refused.
inline std::uintptr_t last_tool_handle = 0xffff;

template <class Handle, class T>
class ToolHandles {
 public:
  template <class... Args>
  Handle add(Args&&... arguments) {
    const auto handle = __builtin_bit_cast(Handle, ++last_tool_handle);
    objects.try_emplace(handle, std::forward<Args>(arguments)...);
    return handle;
  }

  T& at(Handle handle, int code = MPI_T_ERR_INVALID_HANDLE) {
    const auto found = objects.find(handle);
    if (found == objects.end()) throw Refusal(code);
    return found->second;
  }

  void free(Handle& handle, int code = MPI_T_ERR_INVALID_HANDLE) {
    at(handle, code);
    objects.erase(std::exchange(handle, nullptr));
  }

  std::map<Handle, T> objects;
};

// The calls that describe something skip each output that is a null pointer.
template <class T>
void tell(T* out, std::type_identity_t<T> value) {
  if (out != nullptr) *out = value;
}

inline void tell(char* out, int* length, std::string_view string) {
  if (length == nullptr) return;
  if (out != nullptr && *length > 0) write_string(out, string, *length);
  *length = static_cast<int>(string.size()) + 1;
}

auto& item_at(auto&& items, int index) {
  if (index < 0 || index >= std::ssize(items)) throw Refusal(MPI_T_ERR_INVALID_INDEX);
  return items[static_cast<std::size_t>(index)];
}

int index_where(const auto& items, const auto& test) {
  const auto found = std::ranges::find_if(items, test);
  if (found == items.end()) throw Refusal(MPI_T_ERR_INVALID_NAME);
  return static_cast<int>(found - items.begin());
}

inline MPI_T_enum handle_of_enumeration(const mpit::Enumeration* enumeration) {
  return __builtin_bit_cast(MPI_T_enum, enumeration);
}

}  // namespace weft::bindings
