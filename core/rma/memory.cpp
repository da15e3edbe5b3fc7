#include "core/rma/memory.hpp"

#include <sys/sysinfo.h>

#include <algorithm>

#include "core/comm/exchange.hpp"

namespace weft::rma {
namespace {

Count whole_pages(Count size) {
  return static_cast<Count>(round_up_to_pages(static_cast<std::size_t>(size)));
}

// The kernel grants shared memory of any size, and kills the process that touches too much of it.
Count memory_of_host() {
  struct sysinfo host {};
  if (sysinfo(&host) < 0) fail_system("learn the size of the host's memory");
  return static_cast<Count>((host.totalram + host.totalswap) * host.mem_unit);
}

// Where each part starts, and then where the last one ends. Each process maps the segment at an
// address of its own, so a part that needs more than a page's alignment has room to shift.
// Empty if an optional segment is too large.
std::vector<Count> lay_out(std::span<const Wish> wishes, bool contiguous, coll::Need need) {
  const Count page = whole_pages(1);
  const Count limit = memory_of_host();
  std::vector<Count> starts{whole_pages(std::ssize(wishes) * Count{sizeof(Control)})};
  Count shared_slack = 0;
  for (const Wish& wish : wishes) {
    const Count slack = std::max(wish.alignment - page, Count{0});
    if (wish.size > limit - starts.back() || slack > limit) {
      if (need == coll::Need::optional) return {};
      fail(ErrorClass::no_mem, "with rank {}'s {} bytes the window exceeds the host's {} bytes",
           starts.size() - 1, wish.size, limit);
    }
    shared_slack = std::max(shared_slack, slack);
    starts.push_back(starts.back() + (contiguous ? wish.size : whole_pages(wish.size) + slack));
  }
  if (contiguous) starts.back() += shared_slack;
  return starts;
}

}  // namespace

PrivateMemory allocate_private(Count size, Count alignment) {
  void* memory = nullptr;
  const int failure = posix_memalign(&memory, static_cast<std::size_t>(alignment),
                                     static_cast<std::size_t>(std::max(size, Count{1})));
  return PrivateMemory(failure == 0 ? static_cast<std::byte*>(memory) : nullptr);
}

WindowMemory share_segment(Comm& comm, std::span<const Wish> wishes, bool contiguous,
                           coll::Need need) {
  const std::vector<Count> starts = lay_out(wishes, contiguous, need);
  WindowMemory segment;
  if (starts.empty()) return segment;
  segment.mapping = coll::share_memory(comm.collectives(), "weft-window",
                                       static_cast<std::size_t>(starts.back()), need);
  if (!segment.mapping) return segment;
  std::byte* const first = segment.mapping.data();
  segment.controls = {reinterpret_cast<Control*>(first), wishes.size()};

  const auto address = reinterpret_cast<std::uintptr_t>(first + starts[comm.rank()]);
  const auto shift = static_cast<Count>(-address % wishes[comm.rank()].alignment);
  std::vector<Count> shifts = gather_from_all(comm, shift).local;
  if (contiguous) {
    const auto leader = std::ranges::find_if(wishes, [](Wish wish) { return wish.size > 0; });
    std::ranges::fill(shifts, leader == wishes.end() ? 0 : shifts[leader - wishes.begin()]);
  }
  for (int rank = 0; rank < comm.size(); ++rank) {
    const bool has_place = contiguous || wishes[rank].size > 0;
    segment.bases.push_back(has_place ? first + starts[rank] + shifts[rank] : nullptr);
  }
  return segment;
}

}  // namespace weft::rma
