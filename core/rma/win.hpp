#pragma once

#include <array>
#include <concepts>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/comm/comm.hpp"
#include "core/object/op.hpp"
#include "core/rma/completion.hpp"
#include "core/rma/memory.hpp"
#include "core/rma/ordering.hpp"
#include "core/rma/target.hpp"
#include "core/rma/update.hpp"
#include "datatypes/short_copy.hpp"

namespace weft {
namespace rma {

class Client;
class Server;

enum class Flavor : std::uint8_t { create, allocate, shared, dynamic };

// Where an operation goes. The rank is one of the window's, or `proc_null`.
struct Place {
  int rank;
  Count displacement;
  Count count;
  const Type& type;
};

// A buffer of an accumulate, whose type must fit the target's.
struct Operand {
  Data data;
  const Type* type = nullptr;  // null if the call has no such buffer
};

}  // namespace rma

// A window has a way to each target. This process loads from and stores to its own part, and those
// that the library has allocated in a segment of its host. The Client reaches the others.
class Win : public Object<Win, ErrorOwner> {
 public:
  // Collective. `own.base` counts only for `Flavor::create`.
  Win(Comm& parent, rma::Flavor flavor, rma::Extent own, const Hints& hints);
  ~Win() override;
  // What MPI_Win_free does before the handle goes. Collective.
  void close();

  rma::Flavor flavor() const { return flavor_; }
  int size() const { return static_cast<int>(targets_.size()); }
  Group& group() const { return *group_; }
  const rma::Extent& own_extent() const { return targets_[rank_]; }
  // The part of a rank's window that this process can load from, which may be none of it.
  // `proc_null` stands for the first rank that has such a part.
  rma::Extent shared_extent(int rank) const;

  void attach(const void* base, Count size);
  void detach(const void* base);

  Attributes& attributes() { return attributes_; }
  const std::string& name() const { return name_; }
  void set_name(std::string name);
  const Hints& hints() const { return hints_; }
  void set_hints(const Hints& hints);

  // The address of so many bytes of a target, if this process may now access them itself. Otherwise
  // null, and only the operations below can do the access or say what is wrong with it.
  std::byte* reach(int rank, Count displacement, Count bytes);

  // Operations. One that throws has touched nothing.
  void put(const Data& origin, const rma::Place& place, rma::Completion* completion = nullptr);
  void get(const Data& origin, const rma::Place& place, rma::Completion* completion = nullptr);
  void accumulate(const Op& op, const rma::Operand& origin, const rma::Operand& result,
                  const rma::Place& place, rma::Completion* completion = nullptr);
  // The same for so many items in a row on both sides, in shared memory. If it returns false, it
  // has done nothing.
  bool try_accumulate(const Op& op, const Datatype& datatype, const void* origin, Count count,
                      int rank, Count displacement);
  // In these two the place's count is 1.
  void fetch_and_op(const Op& op, const void* origin, void* result, const rma::Place& place);
  // As `try_accumulate`, for a word.
  bool try_fetch_and_op(const Op& op, const Datatype& datatype, const void* origin, void* result,
                        int rank, Count displacement);
  void compare_and_swap(const void* value, const void* expected, void* result,
                        const rma::Place& place);

  // Waits until the results of the operations on one target are in their buffers, in any epoch.
  void await_results(int rank);

  // Active target.
  void fence(bool opens_epoch);
  void post(const Group& origins);
  void start(const Group& targets);
  void complete();
  void wait() { end_exposure(true); }
  bool test() { return end_exposure(false); }

  // Passive target. No rank means all of them; `checked` is false under MPI_MODE_NOCHECK.
  void lock(int rank, rma::LockType type, bool checked);
  void lock_all(bool checked);
  void unlock(int rank);
  void unlock_all();
  void flush(std::convertible_to<std::optional<int>> auto rank, bool local);
  void sync();

  // The values of the predefined attributes, to which the program keeps pointers.
  std::array<AttributeValue, 5> predefined_attributes;

 private:
  using Epoch = rma::Epoch;
  using Target = rma::Target;

  void share_host_memory(rma::Extent own, Count alignment);
  void connect(rma::Extent own);
  void keep_progress();

  static Kernel kernel_at_hand(const Op& op, const Datatype& datatype);
  Data locate(const rma::Place& place);
  void check_layout(const rma::Place& place, Count offset) const;
  [[noreturn, gnu::cold]] void fail_closed(int rank) const;
  [[noreturn, gnu::cold]] void fail_range(const rma::Place& place) const;
  void transfer(bool outward, const Data& origin, Data target, int rank,
                rma::Completion* completion);

  void begin_epoch(Epoch epoch);
  [[noreturn, gnu::cold]] void fail_epoch(const char* needed) const;
  std::vector<int> ranks_of(const Group& group) const;
  void finish_operations();
  void flush_client(std::optional<int> rank, bool local);
  void fence_pair();
  bool end_exposure(bool waits);
  bool take_notice(int origin, bool waits);
  void await_signal(int rank, int tag) const;
  void acquire(int rank, rma::LockType type);
  void acquire_all();
  void release(int rank, rma::LockType type);
  void nudge(int rank);
  void breathe();
  void report_failure();

  rma::Flavor flavor_;
  Epoch epoch_ = Epoch::none;  // of access
  bool all_open_ = false;
  bool accessed_ = false;  // since the last fence
  bool all_held_ = false;
  bool needs_serving_ = false;  // some rank cannot do without its targets' help
  bool is_distant_pair_ = false;
  int locked_ = 0;
  int rank_;
  std::uint32_t breaths_ = 0;
  std::vector<Target> targets_;
  std::vector<int> lockable_;  // the ranks that have a `control`
  std::vector<int> started_;
  std::optional<std::vector<int>> posted_;  // the origins that are yet to complete

  rma::WindowMemory segment_;
  rma::PrivateMemory private_memory_;
  std::optional<rma::ControlSlot> control_;  // unless it is in the segment
  std::unique_ptr<Registration> registration_;
  std::unique_ptr<rma::Client> client_;  // both null if the whole window is one segment
  std::unique_ptr<rma::Server> server_;
  Ref<Counted> progress_thread_;

  Ref<Group> group_;
  Ref<Comm> comm_;
  Attributes attributes_;
  std::string name_;
  Hints hints_;
};

// The target's data, at addresses that are this process's only if the target is near.
[[gnu::always_inline]] inline Data Win::locate(const rma::Place& place) {
  const Target& target = targets_[place.rank];
  if (!all_open_ && !target.open) [[unlikely]]
    fail_closed(place.rank);
  accessed_ = true;
  Count offset = 0;
  const bool overflow = __builtin_mul_overflow(place.displacement, target.unit, &offset);
  const Data data = describe(displace(target.base, offset), place.count, place.type);
  if (data.bytes == 0 || flavor_ == rma::Flavor::dynamic) [[unlikely]]
    return data;
  Count first = 0;
  if (overflow || offset < 0) [[unlikely]]
    fail_range(place);
  if (data.layout != nullptr) [[unlikely]] {
    check_layout(place, offset);
  } else if (__builtin_add_overflow(offset, place.type.true_lb(), &first) || first < 0 ||
             data.bytes > target.size - first) [[unlikely]] {
    fail_range(place);
  }
  return data;
}

inline std::byte* Win::reach(int rank, Count displacement, Count bytes) {
  if (static_cast<std::size_t>(rank) >= targets_.size()) return nullptr;
  const Target& target = targets_[rank];
  Count offset = 0;
  if (!target.near || (!all_open_ && !target.open) ||
      __builtin_mul_overflow(displacement, target.unit, &offset) || offset < 0 ||
      bytes > target.size - offset) {
    return nullptr;
  }
  accessed_ = true;
  return displace(target.base, offset);
}

// Null unless an earlier call has found the two to go together.
[[gnu::always_inline]] inline Kernel Win::kernel_at_hand(const Op& op, const Datatype& datatype) {
  if (!op.builtin() || !datatype.is_predefined()) return nullptr;
  return found_kernel(*op.builtin(), static_cast<Basic>(datatype.index()));
}

[[gnu::always_inline]] inline bool Win::try_accumulate(const Op& op, const Datatype& datatype,
                                                       const void* origin, Count count, int rank,
                                                       Count displacement) {
  const Kernel kernel = kernel_at_hand(op, datatype);
  std::byte* target =
      kernel != nullptr ? reach(rank, displacement, count * datatype.plain_size()) : nullptr;
  if (target == nullptr) return false;
  const rma::Latched guard(targets_[rank].control->latch, comm_->team());
  kernel(origin, target, target, count);
  return true;
}

[[gnu::always_inline]] inline bool Win::try_fetch_and_op(const Op& op, const Datatype& datatype,
                                                         const void* origin, void* result, int rank,
                                                         Count displacement) {
  const Count size = datatype.plain_size();
  const Kernel kernel = size == 8 || size == 4 ? kernel_at_hand(op, datatype) : nullptr;
  if (kernel == nullptr) return false;
  std::byte* target = reach(rank, displacement, size);
  if (target == nullptr) return false;
  rma::Latch& latch = targets_[rank].control->latch;
  const auto update = [&](auto old) __attribute__((always_inline)) {
    latch.lock(comm_->team());
    std::memcpy(&old, target, sizeof old);
    kernel(origin, target, target, 1);
    latch.unlock();
    std::memcpy(result, &old, sizeof old);  // last, as it may be the origin's buffer
  };
  size == 8 ? update(std::uint64_t{}) : update(std::uint32_t{});
  return true;
}

void Win::flush(std::convertible_to<std::optional<int>> auto rank, bool local) {
  if (epoch_ < Epoch::lock) [[unlikely]]
    fail_epoch("MPI_Win_lock or MPI_Win_lock_all");
  if (client_) [[unlikely]]
    return flush_client(rank, local);
  local ? rma::fence_gets() : rma::fence_all();
  breathe();
}

// A program may wait for another rank in a loop of calls that never block, so now and then they
// make progress, and give up a core that is shared.
inline void Win::breathe() {
  constexpr std::uint32_t calls_per_poll = 128;
  if (++breaths_ % calls_per_poll == 0) [[unlikely]]
    poll(comm_->engine());
}

}  // namespace weft
