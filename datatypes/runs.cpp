#include "datatypes/runs.hpp"

#include "datatypes/cursor.hpp"
#include "datatypes/data.hpp"
#include "datatypes/error.hpp"

namespace weft {
namespace {

class Lister : public Cursor<Lister> {
 public:
  explicit Lister(std::span<Run> room) : room_(room) {}

  std::span<Run> runs() const { return room_.first(used_); }
  bool stopped() const { return stopped_; }

  void run(Count at, Count size) {
    if (stopped_) return;
    if (used_ > 0 && room_[used_ - 1].end() == at) {
      room_[used_ - 1].length += size;
    } else if (used_ < room_.size()) {
      room_[used_++] = {at, size};
    } else {
      stopped_ = true;
    }
  }

  // Of a step's runs, only the first can join the one before it.
  void repetitions(const Step& step, Count at, Count count) {
    if (step.body != nullptr || step.stride == step.size) {
      return Cursor::repetitions(step, at, count);
    }
    run(at, step.size);
    const Count listed = std::min(count - 1, static_cast<Count>(room_.size() - used_));
    Run* const next = room_.data() + used_;
    const Count stride = step.stride;
    const Count size = step.size;
    for (Count i = 0; i < listed; ++i) next[i] = {at + (i + 1) * stride, size};
    used_ += static_cast<std::size_t>(listed);
    stopped_ |= listed < count - 1;
  }

 private:
  std::span<Run> room_;
  std::size_t used_ = 0;
  bool stopped_ = false;
};

}  // namespace

std::span<Run> list_runs(const Type& type, Count offset, Count n, std::span<Run> room) {
  if (n == 0) return {};
  // No buffer vouches for a range of a file, so its displacements may overflow.
  if (type.size() == 0 || offset > INT64_MAX - type.size() - n) {
    fail(TypeError::Kind::arg, "{} bytes at offset {} are out of reach of a datatype of size {}", n,
         offset, type.size());
  }
  footprint((offset + n - 1) / type.size() + 1, type);
  Lister lister(room);
  lister.visit(type, offset, n);
  return lister.runs();
}

}  // namespace weft
