#pragma once

#include <array>
#include <optional>
#include <string>
#include <unordered_map>

#include "core/check/findings.hpp"
#include "datatypes/type.hpp"

namespace weft::check {

// A type signature in a few bytes. Equal signatures have equal values, however they were built.
struct Signature {
  Count bytes = 0;
  Count elements = 0;
  std::uint64_t hash = 0;        // 0 if all elements have one type
  std::array<Basic, 8> first{};  // the types of the first elements, for people

  bool is_of(Basic basic) const { return elements > 0 && hash == 0 && first[0] == basic; }
  // The same for equal signatures, and 0 for the empty one.
  std::uint64_t key() const;
};

// What is wrong if data with one signature is taken as the other. MPI_PACKED matches any data of
// its size, and MPI_BYTE only itself.
std::optional<Mistake> mismatch(const Signature& one, const Signature& other);

// "4 MPI_INT", or "6 values (MPI_INT, MPI_DOUBLE, ...)".
std::string describe(const Signature& signature);

// Spreads two numbers over all bits of one.
std::uint64_t mix(std::uint64_t one, std::uint64_t other);

// Computes signatures, and remembers those of the latest types that mix predefined ones.
class TypeSignatures {
 public:
  // Of the first `bytes` data bytes of copies of `type`. An element that is cut counts as whole.
  Signature of(const Type& type, Count bytes);

 private:
  // A polynomial hash, which can be joined and repeated without a look at the elements.
  struct Digest {
    void append(const Digest& next);
    void append(Digest next, Count copies);

    Signature signature;  // its hash is set even if the elements have one type
    std::uint64_t power = 1;
    bool mixed = false;
  };

  const Digest& digest_of(const Type& type);

  std::unordered_map<const Type*, std::pair<TypeRef, Digest>> digests_;
};

}  // namespace weft::check
