#pragma once

#include <algorithm>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "datatypes/constructors.hpp"
#include "datatypes/error.hpp"

namespace weft::test {

using Counts = std::vector<Count>;

inline TypeRef make_struct(Numbers lengths, Numbers places, const std::vector<TypeRef>& members) {
  std::vector<const Type*> types;
  for (const TypeRef& member : members) types.push_back(member.get());
  return weft::make_struct(lengths, places, std::span(types), Form::plain);
}

using Bytes = std::vector<unsigned char>;

// The error that a call ends in, if any.
template <class Call>
std::optional<TypeError> error_of(Call call) {
  try {
    call();
  } catch (const TypeError& error) {
    return error;
  }
  return std::nullopt;
}

// A type map written out entry by entry.
struct TypeMap {
  struct Entry {
    Basic basic;
    Count displacement;
  };
  std::vector<Entry> entries;
  std::optional<Count> lb_marker;
  std::optional<Count> ub_marker;
  // The bounds of the members, which hold where there is no marker.
  std::optional<Count> members_lb;
  std::optional<Count> members_ub;
  bool is_marker = false;

  void append(const TypeMap& other, Count displacement, Count copies = 1);

  Count true_lb() const;
  Count true_ub() const;
  Count lb() const;
  Count ub() const;
  Count extent() const { return ub() - lb(); }

  // The displacement of each data byte of `count` copies, in order.
  Counts bytes(Count count) const;
};

struct Sample {
  TypeRef type;
  TypeMap map;
  std::string text;
};

// Makes random types, each beside the type map that it should have.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  Count between(Count low, Count high) {
    return low + static_cast<Count>(random_() % static_cast<std::uint64_t>(high - low + 1));
  }
  Bytes noise(Count size);

  // Every scalar is `only`, if that is given.
  Sample sample(int depth, std::optional<Basic> only = {});

 private:
  Sample leaf(std::optional<Basic> only);
  Sample strided(const Sample& old);
  Sample listed(const Sample& old);
  Sample structure(int depth, std::optional<Basic> only);
  Sample resized(const Sample& old);
  Sample subarray(const Sample& old);
  Sample darray(const Sample& old);

  std::mt19937_64 random_;
};

}  // namespace weft::test
