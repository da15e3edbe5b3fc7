#include "datatypes/signature.hpp"

#include "datatypes/error.hpp"

namespace weft {
namespace {

using Measure = Count (Type::*)() const;

// Measures a prefix of the repeated signature in another unit, if it ends between two scalars.
std::optional<Count> convert(const Type& whole, Count amount, Measure from, Measure to) {
  Count result = 0;
  for (const Type* type = &whole;;) {
    result += amount / (type->*from)() * (type->*to)();
    amount %= (type->*from)();
    if (amount == 0) return result;
    if (type->parts().empty()) return std::nullopt;

    auto part = type->parts().begin();
    for (; amount >= part->copies * (*part->type.*from)(); ++part) {
      amount -= part->copies * (*part->type.*from)();
      result += part->copies * (*part->type.*to)();
    }
    type = part->type;
  }
}

}  // namespace

std::optional<Count> copies_in(const Type& type, Count bytes) {
  if (type.size() == 0) return 0;
  if (bytes % type.size() != 0) return std::nullopt;
  return bytes / type.size();
}

std::optional<Count> elements_in(const Type& type, Count bytes) {
  if (type.size() == 0) return 0;
  return convert(type, bytes, &Type::size, &Type::elements);
}

Count bytes_of_elements(const Type& type, Count elements) {
  if (elements < 0) fail(TypeError::Kind::count, "count {} is negative", elements);
  if (type.size() == 0) return 0;
  Count bytes = convert(type, elements % type.elements(), &Type::elements, &Type::size).value_or(0);
  Count whole = 0;
  if (__builtin_mul_overflow(elements / type.elements(), type.size(), &whole) ||
      __builtin_add_overflow(bytes, whole, &bytes)) {
    fail(TypeError::Kind::count, "the size of {} elements does not fit 64 bits", elements);
  }
  return bytes;
}

}  // namespace weft
