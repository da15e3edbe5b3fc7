#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <iterator>
#include <span>
#include <traits.hpp>
#include <type_traits>

#include "abi/check/process_check.hpp"
#include "abi/objects.hpp"
#include "abi/observers.hpp"
#include "abi/process_state.hpp"
#include "core/p2p/match/unexpected_message.hpp"

// A handle is one of its ABI's predefined values, or else holds a kind and an index. Handles are
// never dereferenced, so any bad one is an error and not a crash. MPICH's handles all have one C
// type, which is why these functions take the engine's class as a template argument.

namespace weft {
class File;
class Win;
}  // namespace weft

namespace weft::bindings {

// A row of abi/api/constants.api.
template <class Value>
struct Constant {
  Value value;
  int number;  // as Fortran knows it
  Index index;
  const char* name;
};

}  // namespace weft::bindings

#include <constants.inc>

namespace weft::bindings {

template <class CType, int Number, ErrorClass Class, const auto& Predefined>
struct KindOf {
  using Handle = CType;
  using Bits = std::conditional_t<std::is_pointer_v<Handle>, std::uintptr_t, std::uint32_t>;
  static constexpr Bits first_dynamic =
      static_cast<Bits>(Abi::dynamic_base + (std::uintptr_t{Number} << index_bits));
  static constexpr ErrorClass error_class = Class;
  static constexpr const auto& predefined = Predefined;
};

namespace constants {
inline const std::array keyvals{
    Constant<int>{MPI_KEYVAL_INVALID, MPI_KEYVAL_INVALID, no_index, "MPI_KEYVAL_INVALID"}};
}

template <class T>
struct Kind;
template <>
struct Kind<Comm> : KindOf<MPI_Comm, 1, ErrorClass::comm, constants::comms> {
  static constexpr const char* noun = "communicator";
};
template <>
struct Kind<Group> : KindOf<MPI_Group, 2, ErrorClass::group, constants::groups> {
  static constexpr const char* noun = "group";
};
template <>
struct Kind<Datatype> : KindOf<MPI_Datatype, 3, ErrorClass::type, constants::datatypes> {
  static constexpr const char* noun = "datatype";
};
template <>
struct Kind<File> : KindOf<MPI_File, 4, ErrorClass::file, constants::files> {
  static constexpr const char* noun = "file";
};
template <>
struct Kind<Errhandler>
    : KindOf<MPI_Errhandler, 5, ErrorClass::errhandler, constants::errhandlers> {
  static constexpr const char* noun = "error handler";
};
template <>
struct Kind<Op> : KindOf<MPI_Op, 6, ErrorClass::op, constants::ops> {
  static constexpr const char* noun = "reduction operation";
};
template <>
struct Kind<Info> : KindOf<MPI_Info, 7, ErrorClass::info, constants::infos> {
  static constexpr const char* noun = "info object";
};
template <>
struct Kind<Win> : KindOf<MPI_Win, 8, ErrorClass::win, constants::wins> {
  static constexpr const char* noun = "window";
};
template <>
struct Kind<Keyval> : KindOf<int, 9, ErrorClass::keyval, constants::keyvals> {
  static constexpr const char* noun = "attribute key";
};
template <>
struct Kind<UnexpectedMessage> : KindOf<MPI_Message, 10, ErrorClass::request, constants::messages> {
  static constexpr const char* noun = "message";
};
template <>
struct Kind<Request> : KindOf<MPI_Request, 11, ErrorClass::request, constants::requests> {
  static constexpr const char* noun = "request";
};
template <>
struct Kind<Session> : KindOf<MPI_Session, 12, ErrorClass::session, constants::sessions> {
  static constexpr const char* noun = "session";
};

template <class T>
using Handle = typename Kind<T>::Handle;
template <class T>
using Bits = typename Kind<T>::Bits;

template <class T>
Bits<T> bits_of(Handle<T> handle) {
  return __builtin_bit_cast(Bits<T>, handle);
}

template <class T>
Handle<T> from_bits(Bits<T> bits) {
  return __builtin_bit_cast(Handle<T>, bits);
}

template <class T>
Handle<T> null_handle() {
  return Kind<T>::predefined[0].value;
}

// The row of a predefined handle, or null.
template <class T>
const Constant<Handle<T>>* find_constant(Handle<T> handle) {
  for (const auto& constant : Kind<T>::predefined) {
    if (constant.value == handle) return &constant;
  }
  return nullptr;
}

// Not below `1 << index_bits` unless the handle is a dynamic one of this kind.
template <class T>
Bits<T> dynamic_index(Handle<T> handle) {
  return bits_of<T>(handle) - Kind<T>::first_dynamic;
}

// Finds an object in constant time, for kinds that have many predefined ones, which are never freed
// or retired. Those fill a hash table with linear probing as they are used, since Open MPI's
// handles are known only at load time.
template <class T>
class ObjectCache {
 public:
  [[gnu::always_inline]] static T* find(Handle<T> handle) {
    T* object = find_quickly(handle);
    return object != nullptr ? object : search(handle);
  }
  // Makes no call, needs no lock, and may miss a predefined object.
  [[gnu::always_inline]] static T* find_quickly(Handle<T> handle) {
    const Slot& slot = slots_[home(handle)];
    if (slot.handle.load(std::memory_order_acquire) == handle) [[likely]]
      return slot.object;
    const Bits<T> index = dynamic_index<T>(handle);
    return index >> index_bits == 0 ? object_at<T>(static_cast<Index>(index)) : nullptr;
  }

 private:
  struct Slot {
    std::atomic<Handle<T>> handle;  // set once, after the object
    T* object;
  };

  static std::uint8_t home(Handle<T> handle) {
    return static_cast<std::uint8_t>(bits_of<T>(handle) >> Abi::predefined_shift);
  }

  [[gnu::noinline]] static T* search(Handle<T> handle) {
    std::uint8_t place = home(handle);
    for (; slots_[place].object != nullptr; ++place) {
      if (slots_[place].handle == handle) return slots_[place].object;
    }
    const auto* constant = find_constant<T>(handle);
    T* object = constant == nullptr ? nullptr : find_or_make<T>(constant->index);
    if (object == nullptr) return nullptr;
    slots_[place].object = object;
    slots_[place].handle = handle;
    return object;
  }

  static inline std::array<Slot, 256> slots_{};
  static_assert(std::size(Kind<T>::predefined) < slots_.size());
};

// `no_index` for a null handle, and for a value that is no handle of this kind.
template <class T>
[[gnu::always_inline]] inline Index index_of(Handle<T> handle) {
  constexpr std::size_t predefined_count = std::size(Kind<T>::predefined);
  // Apart from the loop, whose exits GCC merges into a load from the table. This is MPI_COMM_WORLD.
  if constexpr (predefined_count > 1) {
    if (Kind<T>::predefined[1].value == handle) [[likely]]
      return Kind<T>::predefined[1].index;
  }
#pragma GCC unroll 4
  for (std::size_t row = 2; row < predefined_count; ++row) {
    if (Kind<T>::predefined[row].value == handle) return Kind<T>::predefined[row].index;
  }
  const Bits<T> index = dynamic_index<T>(handle);
  return index >> index_bits == 0 ? static_cast<Index>(index) : no_index;
}

// Null unless the handle names a live object.
template <class T>
T* find_object(Handle<T> handle) {
  return find_or_make<T>(index_of<T>(handle));
}

// `name` is that of a predefined handle, or null.
[[noreturn, gnu::cold]] void fail_handle(ErrorClass error_class, const char* noun, const char* name,
                                         std::uintptr_t bits);

template <class T>
[[noreturn, gnu::cold, gnu::noinline]] void fail_handle(Handle<T> handle) {
  const auto* constant = find_constant<T>(handle);
  fail_handle(Kind<T>::error_class, Kind<T>::noun, constant == nullptr ? nullptr : constant->name,
              bits_of<T>(handle));
}

template <class T>
[[gnu::noinline]] T& make_object_or_fail(Handle<T> handle) {
  T* object = find_object<T>(handle);
  if (object == nullptr) fail_handle<T>(handle);
  return *object;
}

// Throws unless the handle names a live object. The finished request and MPI_MESSAGE_NO_PROC have
// an index but no object.
template <class T>
[[gnu::always_inline]] inline T& object_of(Handle<T> handle, const char* /*parameter*/ = nullptr) {
  T* object = nullptr;
  if constexpr (std::size(Kind<T>::predefined) > 4) {
    object = ObjectCache<T>::find(handle);
  } else {
    object = object_at<T>(index_of<T>(handle));
  }
  if (object != nullptr) [[likely]]
    return *object;
  return make_object_or_fail<T>(handle);
}

// The handle for an index, and for an object; neither counts as a new handle. Where an ABI has no
// handle for a predefined object, it gets one like any other object.
template <class T>
Handle<T> handle_at(Index index) {
  if (index < first_dynamic_index) {
    for (const auto& constant : Kind<T>::predefined) {
      if (constant.index == index) return constant.value;
    }
  }
  return from_bits<T>(Kind<T>::first_dynamic + index);
}

template <>
inline MPI_Request handle_at<Request>(Index index) {
  return from_bits<Request>(Kind<Request>::first_dynamic + index);
}

template <class T>
Handle<T> handle_of(const T& object) {
  return handle_at<T>(object.index());
}

template <class T>
bool is_live(Index index) {
  return object_at<T>(index) != nullptr;
}

template <class T>
[[gnu::cold, gnu::noinline]] void note_new_handle(const T& object) {
  if constexpr (requires { object.permanent(); }) {
    if (object.permanent()) return;
  }
  if (!object.is_predefined() && object.handles() == 1)
    check_new_handle(Kind<T>::noun, object.index(), is_live<T>);
}

// A new handle for the program, which it will free. A null reference gives the null handle.
template <class T>
Handle<T> publish(T& object) {
  object.add_handle(*handle_table<T>);
  if (checking) [[unlikely]]
    note_new_handle(object);
  return handle_of(object);
}

template <class T>
Handle<T> publish(Ref<T> object) {
  return object ? publish(*object) : null_handle<T>();
}

// Every group with no members is MPI_GROUP_EMPTY.
inline MPI_Group publish(const Ref<Group>& group) {
  return group->size() == 0 ? MPI_GROUP_EMPTY : publish(*group);
}

// Frees the program's handle and sets it to null. A predefined object lives on.
template <class T>
void release(Handle<T>& handle) {
  object_of<T>(handle).drop_handle();
  handle = null_handle<T>();
}

// MPI_INFO_NULL gives no hints.
const Hints& hints_of(MPI_Info info, const char* parameter = nullptr);

// A new info object for the program.
MPI_Info publish_hints(Hints hints);

}  // namespace weft::bindings
