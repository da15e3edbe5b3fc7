// A write touches only the view's own bytes. A read takes runs that lie close together with one
// system call, gaps and all, which is known as data sieving.

#include <array>
#include <memory>

#include "core/io/access.hpp"
#include "core/io/failure.hpp"
#include "core/io/run_writer.hpp"

namespace weft::io {
namespace {

constexpr Count independent_stage_size = Count{4} << 20;
// What is sieved should stay in the cache. Elsewhere a request is dear.
constexpr Count local_sieve_size = Count{256} << 10;
constexpr Count remote_sieve_size = Count{1} << 20;
// Copying this much costs about as much as a system call.
constexpr Count most_sieved_per_run = 8192;
// After so many close runs, a whole sieve is read without a look at the others.
constexpr std::size_t sampled_runs = 32;
static_assert(sampled_runs * most_sieved_per_run <= local_sieve_size);

// The first few runs, if one read should take them all; else the first alone.
std::span<const Run> close_together(std::span<const Run> runs) {
  std::size_t count = 1;
  for (; count < runs.size() && runs[0].length < most_sieved_per_run; ++count) {
    const Count previous_end = runs[count - 1].end();
    if (runs[count].displacement < previous_end ||
        runs[count].end() - previous_end > most_sieved_per_run) {
      break;
    }
  }
  return runs.first(count);
}

class Mover {
 public:
  explicit Mover(Access& access) : access_(access) {}

  // Returns false at the end of the file.
  bool move_part(Count n) {
    memory_ = access_.stream.open(n);
    moved_ = 0;
    size_ = n;
    ascending_ = access_.view->ascending(access_.position(), n);
    const auto failure =
        attempt([&] { access_.direction() == Direction::write ? write() : read(); });
    access_.stream.close(moved_);
    if (failure) throw Error(*failure);
    return moved_ == n;
  }

 private:
  Count position() const { return access_.position() + moved_; }
  std::span<const Run> next_runs(std::size_t most) {
    return access_.view->runs(position(), size_ - moved_, std::span(room_).first(most));
  }

  bool move_run(const Run& run) {
    const Count before = moved_;
    access_.storage->move(access_.direction(), run.displacement, memory_ + moved_, run.length,
                          moved_);
    return moved_ - before == run.length;
  }

  void write() {
    std::optional<RunWriter> writer;
    while (moved_ < size_) {
      const std::span<const Run> runs = next_runs(room_.size());
      if (runs.size() == 1 || !ascending_) {
        for (const Run& run : runs) move_run(run);
        continue;
      }
      if (!writer) {
        writer.emplace(*access_.storage, access_.view->offset_at(access_.position() + size_ - 1),
                       memory_[size_ - 1]);
      }
      writer->write(runs, memory_ + moved_, moved_);
    }
  }

  void read() {
    while (moved_ < size_) {
      std::span<const Run> runs = next_runs(sampled_runs);
      if (ascending_ && close_together(runs).size() == sampled_runs) {
        if (!sieve_densely(runs.front().displacement)) return;
        continue;
      }
      while (!runs.empty()) {
        const std::span<const Run> taken = close_together(runs);
        if (!(taken.size() == 1 ? move_run(taken[0]) : sieve(taken))) return;
        runs = runs.subspan(taken.size());
      }
    }
  }

  // Returns how many bytes the file had.
  Count fill_sieve(Count first, Count length) {
    if (sieve_room_ < length) {
      sieve_ = std::make_unique_for_overwrite<std::byte[]>(static_cast<std::size_t>(length));
      sieve_room_ = length;
    }
    Count found = 0;
    access_.storage->move(Direction::read, first, sieve_.get(), length, found);
    return found;
  }

  bool sieve(std::span<const Run> runs) {
    const Count first = runs.front().displacement;
    const Count length = runs.back().end() - first;
    const Count found = fill_sieve(first, length);
    for (const Run& run : runs) {
      const Count at = run.displacement - first;
      const Count n = std::clamp<Count>(found - at, 0, run.length);
      std::copy_n(sieve_.get() + at, n, memory_ + moved_);
      moved_ += n;
    }
    return found == length;
  }

  bool sieve_densely(Count first) {
    const View& view = *access_.view;
    const Count most = access_.storage->is_local() ? local_sieve_size : remote_sieve_size;
    const Count start = position();
    Count end = start + std::min(size_ - moved_, most);
    if (view.offset_at(end - 1) - first >= most) {
      end = view.first_position_from(first + most, start, end);
    }
    const Count length = view.offset_at(end - 1) + 1 - first;
    const Count found = fill_sieve(first, length);
    if (found < length) end = view.first_position_from(first + found, start, end);
    view.gather(sieve_.get(), first, start, end - start, memory_ + moved_);
    moved_ += end - start;
    return found == length;
  }

  Access& access_;
  // Of the present part:
  std::byte* memory_ = nullptr;
  Count size_ = 0;
  Count moved_ = 0;
  bool ascending_ = true;

  std::array<Run, FileMapping::most_runs> room_;
  std::unique_ptr<std::byte[]> sieve_;
  Count sieve_room_ = 0;
};

}  // namespace

void perform_independently(Access& access) {
  if (access.left() == 0) return;
  std::optional<Storage::Lock> lock;
  if (access.locking) {
    const Run span = access.span().value_or(Run{0, 0});
    lock.emplace(*access.storage, access.direction(), span.displacement, span.length);
  }
  Mover mover(access);
  while (access.left() > 0 && mover.move_part(access.stream.largest_part(independent_stage_size))) {
  }
}

}  // namespace weft::io
