#pragma once

#include <boost/container/small_vector.hpp>
#include <optional>
#include <vector>

#include "datatypes/type.hpp"

// Ways through nested types that take no more stack for a deep type than for a flat one.
namespace weft {

// The scalar that all of a type's data consists of, if there is one. A pair is two scalars.
inline std::optional<Basic> sole_scalar(const Type& type) {
  const auto basic = type.basic();
  return basic && info_of(*basic).family != Family::pair ? basic : std::nullopt;
}

// Walks the signature of copies of a type, a run of equal scalars at a time.
class SignatureWalk {
 public:
  struct Scalars {
    Basic basic;
    Count count;
  };

  SignatureWalk(const Type& type, Count copies);

  // The count is 0 at the end.
  const Scalars& front() const { return front_; }
  void skip(Count count);

 private:
  struct Level {
    const Type* type;
    Count copies_left;
    std::size_t next_part;
  };

  void enter(const Type& type, Count copies);
  void find_front();

  boost::container::small_vector<Level, 8> levels_;
  Scalars front_{Basic::byte, 0};
};

// Each lists a type once, after those that it is made of, and ends with `type`. The first follows
// recipes. The second follows parts, and stops at a type that has a sole scalar.
std::vector<const Type*> types_in_recipe(const Type& type);
std::vector<const Type*> types_in_signature(const Type& type);

}  // namespace weft
