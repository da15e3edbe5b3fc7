// Windows and one-sided communication.

#include <algorithm>
#include <array>

#include "abi/bindings/frame/attributes.hpp"
#include "abi/bindings/frame/errhandlers.hpp"
#include "abi/bindings/frame/names.hpp"
#include "core/rma/win.hpp"

namespace weft::bindings {

// Making and freeing windows

// In the order of `Win::predefined_attributes`.
inline constexpr std::array window_keys{MPI_WIN_BASE, MPI_WIN_SIZE, MPI_WIN_DISP_UNIT,
                                        MPI_WIN_CREATE_FLAVOR, MPI_WIN_MODEL};

// Returns the base of this rank's window.
inline void* make_window(Comm& comm, rma::Flavor flavor, rma::Extent wanted, const Hints& hints,
                         MPI_Win& handle) {
  static constexpr std::array flavors{MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE,
                                      MPI_WIN_FLAVOR_SHARED, MPI_WIN_FLAVOR_DYNAMIC};
  handle = MPI_WIN_NULL;
  const auto win = make_ref<Win>(comm, flavor, wanted, hints);
  const rma::Extent& own = win->own_extent();
  using enum AttributeValue::Form;
  win->predefined_attributes = {{{reinterpret_cast<std::intptr_t>(own.base), pointer},
                                 {own.size, fortran_address},
                                 {own.unit, fortran_integer},
                                 {flavors.at(static_cast<std::size_t>(flavor)), fortran_integer},
                                 {MPI_WIN_UNIFIED, fortran_integer}}};
  handle = publish(win);
  return own.base;
}

inline void win_create(void* base, Count size, Count unit, const Hints& hints, Comm& comm,
                       MPI_Win& win) {
  make_window(comm, rma::Flavor::create, {static_cast<std::byte*>(base), size, unit}, hints, win);
}

inline void win_allocate(Count size, Count unit, const Hints& hints, Comm& comm, void*& base,
                         MPI_Win& win) {
  base = make_window(comm, rma::Flavor::allocate, {nullptr, size, unit}, hints, win);
}

inline void win_allocate_shared(Count size, Count unit, const Hints& hints, Comm& comm, void*& base,
                                MPI_Win& win) {
  base = make_window(comm, rma::Flavor::shared, {nullptr, size, unit}, hints, win);
}

inline void win_create_dynamic(const Hints& hints, Comm& comm, MPI_Win& win) {
  make_window(comm, rma::Flavor::dynamic, {}, hints, win);
}

inline void win_free(MPI_Win& win) {
  object_of<Win>(win).close();
  release<Win>(win);
}

inline void win_attach(Win& win, const void* base, Count size) { win.attach(base, size); }
inline void win_detach(Win& win, const void* base) { win.detach(base); }

// Properties

inline int target_of(int rank, const Win& win) { return destination_of(rank, win.size(), "rank"); }

inline void win_shared_query(const Win& win, int rank, MPI_Aint& size, auto& unit, void*& base) {
  const rma::Extent extent = win.shared_extent(target_of(rank, win));
  store_exactly(unit, extent.unit, "disp_unit");
  size = extent.size;
  base = extent.base;
}

inline void get_attr(Win& win, int keyval, void*& value, int& flag, int form = 0) {
  const auto* key = std::ranges::find(window_keys, key_as_in_c(keyval));
  if (key == window_keys.end()) return get_attr<Win>(win, keyval, value, flag, form);
  write_attribute(&win.predefined_attributes.at(key - window_keys.begin()), value, flag, form);
}

inline void win_get_group(const Win& win, MPI_Group& group) { group = publish(win.group()); }
inline void win_set_info(Win& win, const Hints& hints) { win.set_hints(hints); }
inline void win_get_info(const Win& win, MPI_Info& info) { info = publish_hints(win.hints()); }

inline void win_set_name(Win& win, std::string_view name) { set_object_name(win, name); }

inline void win_get_name(MPI_Win win, char* name, int& length) {
  length = write_object_name<Win>(name, win, MPI_WIN_NULL, "MPI_WIN_NULL");
}

// Operations

[[gnu::always_inline]] inline rma::Place place_of(int rank, Count displacement, Count count,
                                                  const Datatype& datatype, const Win& win) {
  return {destination_of(rank, win.size(), "target_rank"), displacement, count,
          committed_type(datatype)};
}

// No buffer is looked at if there is no target.
[[gnu::always_inline]] inline rma::Operand operand_of(const void* buffer, Count count,
                                                      const Datatype& datatype,
                                                      const rma::Place& place) {
  if (place.rank == proc_null) [[unlikely]]
    return {};
  return {data_of(buffer, count, datatype), &datatype.type()};
}

enum class Motion : bool { put, get };

template <Motion motion>
[[gnu::noinline]] void transfer_any(const void* buffer, Count count, const Datatype& datatype,
                                    int rank, Count displacement, Count target_count,
                                    const Datatype& target_type, Win& win,
                                    rma::Completion* completion) {
  const rma::Place place = place_of(rank, displacement, target_count, target_type, win);
  const Data origin = operand_of(buffer, count, datatype, place).data;
  motion == Motion::put ? win.put(origin, place, completion) : win.get(origin, place, completion);
}

// One run of bytes in shared memory is copied on the spot.
template <Motion motion>
[[gnu::always_inline]] inline void transfer(const void* buffer, Count count,
                                            const Datatype& datatype, int rank, Count displacement,
                                            Count target_count, const Datatype& target_type,
                                            Win& win, rma::Completion* completion = nullptr) {
  if (&datatype == &target_type && count == target_count && is_plain(buffer, count, datatype))
      [[likely]] {
    const auto [origin, bytes, layout] = raw_bytes(buffer, count * datatype.plain_size());
    if (std::byte* target = win.reach(rank, displacement, bytes)) [[likely]] {
      std::byte* const to = motion == Motion::put ? target : origin;
      const std::byte* const from = motion == Motion::put ? origin : target;
      if (bytes > Count{longest_short_copy})
        return copy(raw_bytes(from, bytes), raw_bytes(to, bytes), bytes);
      return short_copy(to, from, static_cast<std::size_t>(bytes));
    }
  }
  transfer_any<motion>(buffer, count, datatype, rank, displacement, target_count, target_type, win,
                       completion);
}

[[gnu::always_inline]] inline void put(auto&&... arguments) { transfer<Motion::put>(arguments...); }
[[gnu::always_inline]] inline void get(auto&&... arguments) { transfer<Motion::get>(arguments...); }

inline void accumulate(const void* buffer, Count count, const Datatype& datatype, int rank,
                       Count displacement, Count target_count, const Datatype& target_type,
                       const Op& op, Win& win, rma::Completion* completion = nullptr) {
  if (&datatype == &target_type && count == target_count && is_plain(buffer, count, datatype) &&
      win.try_accumulate(op, datatype, buffer, count, rank, displacement)) {
    return;
  }
  const rma::Place place = place_of(rank, displacement, target_count, target_type, win);
  win.accumulate(op, operand_of(buffer, count, datatype, place), {}, place, completion);
}

inline void get_accumulate(const void* buffer, Count count, MPI_Datatype datatype, void* result,
                           Count result_count, const Datatype& result_type, int rank,
                           Count displacement, Count target_count, const Datatype& target_type,
                           const Op& op, Win& win, rma::Completion* completion = nullptr) {
  const rma::Place place = place_of(rank, displacement, target_count, target_type, win);
  const rma::Operand origin = op.builtin() == Builtin::no_op
                                  ? rma::Operand{}
                                  : operand_of(buffer, checked_count(count, "origin_count"),
                                               object_of<Datatype>(datatype), place);
  win.accumulate(op, origin, operand_of(result, result_count, result_type, place), place,
                 completion);
}

[[gnu::noinline]] inline void fetch_and_op_any(const void* origin, void* result,
                                               const Datatype& datatype, int rank,
                                               Count displacement, const Op& op, Win& win) {
  const rma::Place place = place_of(rank, displacement, 1, datatype, win);
  if (place.rank != proc_null) {
    if (op.builtin() != Builtin::no_op) check_buffer(origin, 1, place.type);
    check_buffer(result, 1, place.type);
  }
  win.fetch_and_op(op, origin, result, place);
}

[[gnu::always_inline]] inline void fetch_and_op(const void* origin, void* result,
                                                const Datatype& datatype, int rank,
                                                Count displacement, const Op& op, Win& win) {
  if (is_odd(origin) || is_odd(result) ||
      !win.try_fetch_and_op(op, datatype, origin, result, rank, displacement)) [[unlikely]] {
    fetch_and_op_any(origin, result, datatype, rank, displacement, op, win);
  }
}

inline void compare_and_swap(const void* origin, const void* compare, void* result,
                             const Datatype& datatype, int rank, Count displacement, Win& win) {
  const rma::Place place = place_of(rank, displacement, 1, datatype, win);
  for (const void* buffer : {origin, compare, static_cast<const void*>(result)}) {
    if (place.rank != proc_null) check_buffer(buffer, 1, place.type);
  }
  win.compare_and_swap(origin, compare, result, place);
}

template <class Operation>
MPI_Request request_for(Win& win, Operation operation) {
  auto* completion = new rma::Completion;
  try {
    operation(completion);
  } catch (...) {
    completion->drop();
    completion->abandon();
    throw;
  }
  completion->drop();
  return handle_at<Request>(completion->publish(*handle_table<Request>, &win));
}

inline void rput(const void* buffer, Count count, const Datatype& datatype, int rank,
                 Count displacement, Count target_count, const Datatype& target_type, Win& win,
                 MPI_Request& request) {
  request = request_for(win, [&](rma::Completion* completion) {
    put(buffer, count, datatype, rank, displacement, target_count, target_type, win, completion);
  });
}

inline void rget(void* buffer, Count count, const Datatype& datatype, int rank, Count displacement,
                 Count target_count, const Datatype& target_type, Win& win, MPI_Request& request) {
  request = request_for(win, [&](rma::Completion* completion) {
    get(buffer, count, datatype, rank, displacement, target_count, target_type, win, completion);
  });
}

inline void raccumulate(const void* buffer, Count count, const Datatype& datatype, int rank,
                        Count displacement, Count target_count, const Datatype& target_type,
                        const Op& op, Win& win, MPI_Request& request) {
  request = request_for(win, [&](rma::Completion* completion) {
    accumulate(buffer, count, datatype, rank, displacement, target_count, target_type, op, win,
               completion);
  });
}

inline void rget_accumulate(const void* buffer, Count count, MPI_Datatype datatype, void* result,
                            Count result_count, const Datatype& result_type, int rank,
                            Count displacement, Count target_count, const Datatype& target_type,
                            const Op& op, Win& win, MPI_Request& request) {
  request = request_for(win, [&](rma::Completion* completion) {
    get_accumulate(buffer, count, datatype, result, result_count, result_type, rank, displacement,
                   target_count, target_type, op, win, completion);
  });
}

// Synchronization

// Returns whether `mode` is asserted. A mode that is meant for another call is ignored.
inline bool asserts(int assertion, int mode = 0) {
  constexpr int modes = MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE |
                        MPI_MODE_NOSUCCEED;
  if ((assertion & ~modes) != 0) {
    fail(ErrorClass::assertion, "assert {} is no combination of a window's modes", assertion);
  }
  return (assertion & mode) != 0;
}

inline void win_fence(int assertion, Win& win) {
  win.fence(!asserts(assertion, MPI_MODE_NOSUCCEED));
}

inline void win_post(const Group& group, int assertion, Win& win) {
  asserts(assertion);
  win.post(group);
}

inline void win_start(const Group& group, int assertion, Win& win) {
  asserts(assertion);
  win.start(group);
}

inline void win_complete(Win& win) { win.complete(); }
inline void win_wait(Win& win) { win.wait(); }
inline void win_test(Win& win, int& flag) { flag = static_cast<int>(win.test()); }

inline void win_lock(int type, int rank, int assertion, Win& win) {
  if (type != MPI_LOCK_SHARED && type != MPI_LOCK_EXCLUSIVE) {
    fail(ErrorClass::locktype, "lock_type {} is not MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE", type);
  }
  win.lock(target_of(rank, win),
           type == MPI_LOCK_SHARED ? rma::LockType::shared : rma::LockType::exclusive,
           !asserts(assertion, MPI_MODE_NOCHECK));
}

inline void win_lock_all(int assertion, Win& win) {
  win.lock_all(!asserts(assertion, MPI_MODE_NOCHECK));
}

inline void win_unlock(int rank, Win& win) { win.unlock(target_of(rank, win)); }
inline void win_unlock_all(Win& win) { win.unlock_all(); }

inline void win_flush(int rank, Win& win, bool local = false) {
  if (target_of(rank, win) != proc_null) win.flush(rank, local);
}

inline void win_flush_local(int rank, Win& win) { win_flush(rank, win, true); }
inline void win_flush_all(Win& win) { win.flush(std::nullopt, false); }
inline void win_flush_local_all(Win& win) { win.flush(std::nullopt, true); }
inline void win_sync(Win& win) { win.sync(); }

}  // namespace weft::bindings

#include <one_sided.inc>
