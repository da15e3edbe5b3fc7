#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/io/representation.hpp"
#include "datatypes/walks.hpp"

namespace weft::io {

// A program's buffer as the sequence of bytes that the file holds for it. The bytes pass through in
// order, in parts of any size, so no more than one part is ever copied or converted at a time.
class Stream {
 public:
  Stream(Direction direction, const void* buffer, Count count, Datatype& datatype,
         const Representation& representation);

  Direction direction() const { return direction_; }
  Count size() const { return size_; }
  Count done() const { return done_; }
  Count left() const { return size_ - done_; }
  bool converts() const { return walk_.has_value(); }
  bool calls_program() const { return representation_->calls_program(); }
  // The most that `open` should be asked for, if a copy may take `room` bytes.
  Count largest_part(Count room) const { return direct() ? left() : std::min(left(), room); }

  // The next `n` bytes to write, or the place for the next `n` that are read.
  std::byte* open(Count n);
  // Says how many of them were moved.
  void close(Count n);

  // How much of the buffer's own data has been moved, as a status counts it.
  Count memory_done() const;

 private:
  bool direct() const { return !walk_ && data_.layout == nullptr; }
  Count convert(Count at, Count wanted);
  void convert_external(std::span<const SignatureWalk::Scalars> batch, Count native_bytes,
                        std::byte* file);

  Direction direction_;
  void* buffer_;
  Count count_;
  Ref<Datatype> datatype_;
  const Representation* representation_;
  Data data_;
  Count size_;
  Count done_ = 0;
  std::vector<std::byte> stage_;

  // Only when values are converted:
  std::optional<SignatureWalk> walk_;
  Count held_ = 0;  // at the start of `stage_`: converted but unwritten, or read but unconverted
  Count scalars_converted_ = 0;
  Count native_converted_ = 0;
  std::vector<std::byte> native_stage_;
};

}  // namespace weft::io
