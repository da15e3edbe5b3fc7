#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>

#include "core/io/storage.hpp"
#include "core/object/callback.hpp"
#include "core/object/datatype.hpp"

namespace weft::io {

// How a file stores values: one of the standard's three ways, or one that the program registered.
class Representation {
 public:
  // Converts `count` scalars, from the one numbered `position` on, between copies of the datatype
  // at `memory` and consecutive items at `file`.
  using Converter =
      Callback<void(void* memory, Datatype& datatype, Count count, void* file, Count position)>;
  // The size in the file of a predefined datatype.
  using Sizer = Callback<Count(Basic basic)>;

  // An empty converter moves native bytes.
  explicit Representation(std::string_view name, Converter reader = {}, Converter writer = {},
                          Sizer sizer = {})
      : name_(name), reader_(reader), writer_(writer), sizer_(sizer) {}

  const std::string& name() const { return name_; }
  bool external32() const { return name_ == "external32"; }
  bool calls_program() const { return static_cast<bool>(sizer_); }
  const Converter& converter(Direction direction) const {
    return direction == Direction::read ? reader_ : writer_;
  }

  // The size in a file of a scalar, and of a type's data.
  Count size_of(Basic basic) const;
  Count size_of(const Type& type) const;
  // Where a type puts its data in a file. Displacements given in extents of another type scale
  // with that type; those given in bytes stay as they are.
  TypeRef layout_of(const Type& type) const;

 private:
  std::string name_;
  Converter reader_;
  Converter writer_;
  Sizer sizer_;
  mutable std::array<Count, basic_count> sizes_{};  // 0 until the sizer has been asked
};

// The standard's representations, and those that the program has registered. None ever goes.
class Representations {
 public:
  Representations();

  void add(const Representation& representation);
  const Representation& named(std::string_view name) const;

 private:
  std::map<std::string, Representation, std::less<>> by_name_;
};

}  // namespace weft::io
