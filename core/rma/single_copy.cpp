#include "core/rma/single_copy.hpp"

#include <algorithm>
#include <utility>

namespace weft::rma {
namespace {

// The kernel pins pages for each run, which takes as long as to copy this much. It is less than a
// page, so a gap that is read lies in pages that are mapped.
constexpr Count longest_step_read_whole = 2048;
constexpr Count longest_read_with_gaps = 64 << 10;

void append(auto& runs, std::byte* start, Count length) {
  const auto size = static_cast<std::size_t>(length);
  if (!runs.empty() &&
      displace(runs.back().iov_base, static_cast<Count>(runs.back().iov_len)) == start) {
    runs.back().iov_len += size;
  } else {
    runs.push_back({start, size});
  }
}

}  // namespace

int SingleCopy::carry_out(const Command* commands, int count, std::byte* reply) {
  if (!neighbour_.allows_copies()) return 0;
  int done = 0;
  const Command* command = commands;
  for (int index = 0; index < count; ++index, command = command->next()) {
    if (command->is_atomic()) {
      if (!flush() || !update(*command, reply)) return done;
      done = index + 1;
    } else if (command->fetch
                   ? !read(reply, command->strides())
                   : !add(true, command->operand(), command->strides(), command->bytes)) {
      return done;
    }
    reply += command->fetched();
  }
  return flush() ? count : done;
}

bool SingleCopy::copy(bool outward, std::byte* here, Stride there) {
  return neighbour_.allows_copies() && add(outward, here, {&there, 1}, there.bytes()) && flush();
}

bool SingleCopy::update(const Command& command, std::byte* old) {
  const ScratchBuffer values(blocks_, command.bytes);
  const Stride copy = Stride::of(values.data(), command.bytes);
  const Latched guard(latch_, team_);
  const bool replaces = !command.fetch && command.update.op == Builtin::replace;
  if (!replaces && !(read(values.data(), command.strides()) && flush())) return false;
  rma::carry_out(command, command.operand(), {&copy, 1}, old, blocks_);
  Count changed = command.operand_size;
  if (command.verb == Verb::swap) {
    changed = std::equal(old, old + command.bytes, values.data()) ? 0 : command.bytes;
  }
  written_ = 0;
  if (add(true, values.data(), command.strides(), changed) && flush()) return true;
  if (written_ == 0) return false;
  fail(ErrorClass::other,
       "the kernel wrote only {} of an accumulate's {} bytes; is the target's memory writable?",
       written_, changed);
}

bool SingleCopy::read(std::byte* to, Strides from) {
  for (const Stride& stride : from) {
    const bool is_dense =
        stride.count > 4 && stride.step >= stride.length && stride.step <= longest_step_read_whole;
    if (!(is_dense ? read_with_gaps(to, stride) : add(false, to, {&stride, 1}, stride.bytes()))) {
      return false;
    }
    to += stride.bytes();
  }
  return true;
}

bool SingleCopy::read_with_gaps(std::byte* to, Stride from) {
  const ScratchBuffer whole(blocks_, longest_read_with_gaps);
  for (Count done = 0; done < from.count;) {
    const Count runs = std::min(from.count - done, longest_read_with_gaps / from.step);
    const Stride span = Stride::of(from.run(done), (runs - 1) * from.step + from.length);
    if (!add(false, whole.data(), {&span, 1}, span.length) || !flush()) return false;
    const Stride part{reinterpret_cast<Count>(whole.data()), from.step, from.length,
                      static_cast<std::int32_t>(runs)};
    gather({&part, 1}, to + done * from.length, part.bytes());
    done += runs;
  }
  return true;
}

bool SingleCopy::add(bool outward, std::byte* here, Strides there, Count bytes) {
  bool works = outward == outward_ || flush();
  outward_ = outward;
  for_each_run(there, bytes, [&](std::byte* start, Count length) {
    if (std::max(here_.size(), there_.size()) == runs_in_a_call) works = works && flush();
    if (!works) return;
    append(here_, here, length);
    append(there_, start, length);
    here += length;
    collected_ += length;
  });
  return works;
}

bool SingleCopy::flush() {
  if (here_.empty()) return true;
  const std::span<const iovec> here(here_.data(), here_.size());
  const std::span<const iovec> there(there_.data(), there_.size());
  const Count copied = outward_ ? neighbour_.write(here, there) : neighbour_.read(here, there);
  if (outward_) written_ += copied;
  here_.clear();
  there_.clear();
  return copied == std::exchange(collected_, 0);
}

}  // namespace weft::rma
