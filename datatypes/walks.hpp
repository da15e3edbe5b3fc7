#pragma once

#include <boost/container/small_vector.hpp>
#include <optional>
#include <span>
#include <vector>

#include "datatypes/type.hpp"

// Ways through nested types that take no more stack for a deep type than for a flat one.
namespace weft {

// The scalar that all of a type's data consists of, if there is one. A pair is two scalars.
inline std::optional<Basic> sole_scalar(const Type& type) {
  return type.has_sole_scalar() ? type.basic() : std::nullopt;
}

// Walks the signature of copies of a type, a run of equal scalars at a time.
class SignatureWalk {
 public:
  struct Scalars {
    Basic basic;
    Count count;
  };

  SignatureWalk(const Type& type, Count copies) {
    if (copies == 0 || type.size() == 0) return;
    if (!enter(type, copies)) next();
  }

  // The count is 0 at the end.
  const Scalars& front() const { return front_; }
  void skip(Count count) {
    front_.count -= count;
    if (front_.count == 0) next();
  }

  // Skips the whole front.
  [[gnu::always_inline]] void next() {
    while (level_.copies_left > 0 || resume_outer()) {
      const Type::Part& part = *level_.next_part;
      if (++level_.next_part == level_.parts.end()) {
        level_.next_part = level_.parts.begin();
        --level_.copies_left;
      }
      if (enter(*part.type, part.copies)) return;
    }
    front_.count = 0;
  }

 private:
  struct Level {
    std::span<const Type::Part> parts;
    std::span<const Type::Part>::iterator next_part;
    Count copies_left = 0;
  };

  // Returns whether that has given a front.
  [[gnu::always_inline]] bool enter(const Type& type, Count copies) {
    if (const auto scalar = sole_scalar(type)) {
      front_ = {*scalar, copies * type.elements()};
      return true;
    }
    descend(type, copies);
    return false;
  }
  void descend(const Type& type, Count copies);
  bool resume_outer();

  Level level_;
  boost::container::small_vector<Level, 8> outer_;  // those that are unfinished
  Scalars front_{Basic::byte, 0};
};

// Each lists a type once, after those that it is made of, and ends with `type`. The first follows
// recipes. The second follows parts, and stops at a type that has a sole scalar.
std::vector<const Type*> types_in_recipe(const Type& type);
std::vector<const Type*> types_in_signature(const Type& type);

}  // namespace weft
