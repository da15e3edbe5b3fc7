// Packs and unpacks an item a few values at a time, for values that take far more room in memory
// than in a buffer. These are not exported. They return codes as the C functions do.
#pragma once

#include <functional>

#include "datatypes/dss/types.hpp"

namespace weft::dss {

// Adds one value to the field that ends the buffer, and leaves the item's count to the caller.
// The type is a built-in one whose body has no part that comes only once.
int append_value(weft_dss_buffer* buffer, const void* value, Type type);

// Reads the field of `count` values of a built-in type, and lends them to `use` a few at a time.
// A VALUE comes alone. If it is an array, it has a size but no elements: their field is next in the
// buffer, and `use` must read it.
using UseValues = std::function<void(const void* values, size_t count)>;
int unpack_piecewise(weft_dss_buffer* buffer, size_t count, Type type, const UseValues& use);

}  // namespace weft::dss
