// A file's pointers, and the way from a program's call to an access.

#include <numeric>

#include "core/io/collective.hpp"
#include "core/io/failure.hpp"
#include "core/io/file.hpp"
#include "core/io/merging.hpp"
#include "core/io/shared_pointer.hpp"
#include "core/io/worker.hpp"
#include "datatypes/builder.hpp"

namespace weft {

void File::require(io::Direction direction) const {
  if (direction == io::Direction::write && (mode_ & io::read_only) != 0) {
    fail(ErrorClass::read_only, "'{}' is open for reading only", name_);
  }
  if (direction == io::Direction::read && (mode_ & io::write_only) != 0) {
    fail(ErrorClass::access, "'{}' is open for writing only", name_);
  }
}

void File::require_random_access() const {
  if ((mode_ & io::sequential) == 0) return;
  fail(ErrorClass::unsupported_operation,
       "'{}' is open with MPI_MODE_SEQUENTIAL, which allows only shared and ordered access", name_);
}

Count File::position() const {
  require_random_access();
  return position_ / view_->unit();
}

Count File::shared_position() { return shared_->advance(0) / view_->unit(); }

Count File::byte_offset(Count offset) const {
  const Count position = view_->position_of(offset);
  view_->check_reach(position, 1);
  return view_->offset_at(position);
}

Count File::position_after_seek(Count position, Count offset, io::Whence whence) const {
  require_random_access();
  if (whence == io::Whence::start) position = 0;
  if (whence == io::Whence::end) position = view_->end_position(size());
  return view_->position_of(checked_displacement(Wide{position / view_->unit()} + offset));
}

void File::seek(Count offset, io::Whence whence) {
  position_ = position_after_seek(position_, offset, whence);
}

void File::seek_shared(Count offset, io::Whence whence) {
  file_group_->agree({}, offset, "the offset");
  file_group_->agree(io::attempt([&] {
                       if (file_group_->is_root()) {
                         shared_->set(position_after_seek(shared_->advance(0), offset, whence));
                       }
                     }),
                     static_cast<Count>(whence), "whence");
}

Count File::claim_in_rank_order(Count bytes) {
  const std::vector<Count> sizes = file_group_->from_all(bytes);
  const Count total = checked_displacement(std::accumulate(sizes.begin(), sizes.end(), Wide{0}));
  const Count first = file_group_->from_root(file_group_->is_root() ? shared_->advance(total) : 0);
  return checked_displacement(
      std::accumulate(sizes.begin(), sizes.begin() + file_group_->rank(), Wide{first}));
}

io::Access File::prepare(const io::Call& call) {
  require(call.direction);
  const bool shared = call.way == io::Way::shared || call.way == io::Way::ordered;
  if (!shared) require_random_access();
  io::Access access{
      storage_, view_,
      io::Stream(call.direction, call.buffer, call.count, call.datatype, view_->representation()),
      0, atomic_ || always_locking_};
  const Count bytes = access.stream.size();
  if (bytes % view_->unit() != 0) {
    fail(ErrorClass::io, "{} bytes are not a whole number of etypes of {}", bytes, view_->unit());
  }
  if (bytes > 0 && view_->empty() && call.direction == io::Direction::write) {
    fail(ErrorClass::io, "the view of '{}' has no room for {} bytes: its filetype is empty", name_,
         bytes);
  }

  if (call.way == io::Way::ordered) {
    access.start = claim_in_rank_order(bytes);
  } else if (shared) {
    access.start = bytes > 0 ? shared_->advance(bytes) : 0;
  } else {
    access.start = call.offset ? view_->position_of(*call.offset) : position_;
  }
  view_->check_reach(access.start, bytes);
  if (!shared && !call.offset) position_ += access.left();
  return access;
}

// Ordered accesses never interleave, and merging would mix accesses that must be atomic.
bool File::may_merge(const io::Call& call) const {
  return call.way == io::Way::collective && !atomic_ && file_group_->size() > 1 &&
         file_group_->tuning().merging(call.direction) != io::Merging::disable;
}

std::unique_ptr<Request> File::start(const io::Call& call) {
  io::Access access = prepare(call);
  if (may_merge(call)) return io::start_collectively(*file_group_, std::move(access));
  if (!worker_) worker_ = std::make_unique<io::Worker>(file_group_->comm().process());
  return worker_->start(std::move(access));
}

std::unique_ptr<Request> File::perform(const io::Call& call) {
  io::Access access = prepare(call);
  if (!may_merge(call) || io::all_do_better_alone(*file_group_, access)) {
    return io::perform_now(access);
  }
  std::unique_ptr<Request> request = io::start_collectively(*file_group_, std::move(access));
  wait(file_group_->comm().engine(), *request);
  return request;
}

void File::begin(const io::Call& call) {
  if (split_) fail(ErrorClass::io, "'{}' already has a split collective access under way", name_);
  split_ = start(call);
  split_direction_ = call.direction;
  split_way_ = call.way;
}

std::unique_ptr<Request> File::end(io::Direction direction, io::Way way) {
  if (!split_ || split_direction_ != direction || split_way_ != way) {
    fail(ErrorClass::io, "'{}' has no split collective access of this kind under way", name_);
  }
  wait(file_group_->comm().engine(), *split_);
  return std::move(split_);
}

}  // namespace weft
