#pragma once

#include <concepts>
#include <initializer_list>
#include <ranges>
#include <span>

#include "datatypes/count.hpp"

namespace weft {

// A view of a constructor's array argument, whose items are ints or 64-bit integers.
class Numbers {
 public:
  template <std::ranges::contiguous_range Range>
  requires std::signed_integral<std::ranges::range_value_t<Range>> Numbers(const Range& values)
      : first_(std::data(values)),
        size_(std::size(values)),
        narrow_(sizeof(std::ranges::range_value_t<Range>) == sizeof(int)) {}
  Numbers(std::initializer_list<Count> values) : Numbers(std::span(values)) {}

  std::size_t size() const { return size_; }

  void copy_to(Count* out) const;

 private:
  const void* first_;
  std::size_t size_;
  bool narrow_;
};

}  // namespace weft
