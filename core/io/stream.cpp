#include "core/io/stream.hpp"

#include "datatypes/builder.hpp"
#include "datatypes/external.hpp"

namespace weft::io {
namespace {

// What one conversion covers at most. The first keeps a callback's count within an int.
constexpr Count most_batch_bytes = Count{1} << 20;
constexpr std::size_t most_batch_runs = 4096;

void grow(std::vector<std::byte>& bytes, Count size) {
  if (std::ssize(bytes) < size) bytes.resize(static_cast<std::size_t>(size));
}

void drop_front(std::vector<std::byte>& bytes, Count dropped, Count& held) {
  std::copy(bytes.begin() + dropped, bytes.begin() + held, bytes.begin());
  held -= dropped;
}

}  // namespace

Stream::Stream(Direction direction, const void* buffer, Count count, Datatype& datatype,
               const Representation& representation)
    : direction_(direction),
      buffer_(const_cast<void*>(buffer)),
      count_(count),
      datatype_(&datatype),
      representation_(&representation),
      data_(describe(buffer, count, datatype.type())),
      size_(data_.bytes) {
  const Type& type = datatype.type();
  if (representation.external32() || representation.converter(direction)) {
    size_ = checked_displacement(Wide{count} * representation.size_of(type));
    walk_.emplace(type, count);
  }
}

std::byte* Stream::open(Count n) {
  if (direct()) return data_.base + done_;
  if (direction_ == Direction::read) {
    grow(stage_, held_ + n);
    return stage_.data() + held_;
  }
  grow(stage_, n);
  if (!walk_) data_.read(done_, stage_.data(), n);
  while (walk_ && held_ < n) held_ += convert(held_, n - held_);
  return stage_.data();
}

void Stream::close(Count n) {
  if (n == 0) return;
  if (!walk_) {
    if (!direct() && direction_ == Direction::read) data_.write(done_, stage_.data(), n);
  } else if (direction_ == Direction::write) {
    drop_front(stage_, n, held_);
  } else {
    held_ += n;
    Count used = 0;
    while (const Count step = convert(used, held_ - used)) used += step;
    drop_front(stage_, used, held_);
  }
  done_ += n;
}

// Converts the next batch of scalars to or from `stage_[at]`, and returns its size there. A write
// completes the scalar in which `wanted` ends; a read leaves it for later.
Count Stream::convert(Count at, Count wanted) {
  std::vector<SignatureWalk::Scalars> batch;
  Count scalars = 0;
  Count file_bytes = 0;
  Count native_bytes = 0;
  while (file_bytes < std::min(wanted, most_batch_bytes) && batch.size() < most_batch_runs) {
    const auto [basic, available] = walk_->front();
    if (available == 0) break;
    const Count size = representation_->size_of(basic);
    Count count = (std::min(wanted, most_batch_bytes) - file_bytes + size - 1) / size;
    if (direction_ == Direction::read) count = std::min(count, (wanted - file_bytes) / size);
    count = std::min(count, available);
    if (count == 0) break;
    batch.push_back({basic, count});
    walk_->skip(count);
    scalars += count;
    file_bytes += count * size;
    native_bytes += count * info_of(basic).size;
  }
  if (scalars == 0) return 0;

  grow(stage_, at + file_bytes);
  if (representation_->external32()) {
    convert_external(batch, native_bytes, stage_.data() + at);
  } else {
    representation_->converter(direction_)(buffer_, *datatype_, scalars, stage_.data() + at,
                                           scalars_converted_);
  }
  scalars_converted_ += scalars;
  native_converted_ += native_bytes;
  return file_bytes;
}

void Stream::convert_external(std::span<const SignatureWalk::Scalars> batch, Count native_bytes,
                              std::byte* file) {
  const bool writing = direction_ == Direction::write;
  grow(native_stage_, native_bytes);
  std::byte* native = native_stage_.data();
  if (writing) data_.read(native_converted_, native, native_bytes);
  for (const auto& [basic, count] : batch) {
    if (writing) {
      pack_external(native, count, predefined(basic), file);
    } else {
      unpack_external(file, native, count, predefined(basic));
    }
    native += count * info_of(basic).size;
    file += count * info_of(basic).external_size;
  }
  if (!writing) data_.write(native_converted_, native_stage_.data(), native_bytes);
}

Count Stream::memory_done() const {
  if (!walk_) return done_;
  if (left() == 0) return data_.bytes;
  Count native_bytes = 0;
  SignatureWalk walk(datatype_->type(), count_);
  for (Count file_bytes = done_;;) {
    const auto [basic, available] = walk.front();
    const Count size = representation_->size_of(basic);
    const Count count = std::min(available, file_bytes / size);
    native_bytes += count * info_of(basic).size;
    if (count < available) return native_bytes;
    file_bytes -= count * size;
    walk.skip(count);
  }
}

}  // namespace weft::io
