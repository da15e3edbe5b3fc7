#include "datatypes/walks.hpp"

#include <unordered_set>

namespace weft {
namespace {

// `member(type, i)` is null past the last.
template <class Member>
std::vector<const Type*> members_first(const Type& whole, Member member) {
  std::vector<const Type*> listed;
  std::unordered_set<const Type*> seen;
  std::vector<std::pair<const Type*, std::size_t>> path{{&whole, 0}};
  while (!path.empty()) {
    auto& [type, next] = path.back();
    if (const Type* inner = member(*type, next++)) {
      if (seen.insert(inner).second) path.emplace_back(inner, 0);
    } else {
      listed.push_back(type);
      path.pop_back();
    }
  }
  return listed;
}

}  // namespace

SignatureWalk::SignatureWalk(const Type& type, Count copies) {
  enter(type, copies);
  find_front();
}

void SignatureWalk::skip(Count count) {
  front_.count -= count;
  find_front();
}

void SignatureWalk::enter(const Type& type, Count copies) {
  if (copies == 0 || type.size() == 0) return;
  if (const auto scalar = sole_scalar(type)) {
    front_ = {*scalar, copies * type.elements()};
  } else {
    levels_.push_back({&type, copies, 0});
  }
}

void SignatureWalk::find_front() {
  while (front_.count == 0 && !levels_.empty()) {
    Level& level = levels_.back();
    const Type::Part& part = level.type->parts()[level.next_part];
    if (++level.next_part == level.type->parts().size()) {
      level.next_part = 0;
      if (--level.copies_left == 0) levels_.pop_back();
    }
    enter(*part.type, part.copies);
  }
}

std::vector<const Type*> types_in_recipe(const Type& type) {
  return members_first(type, [](const Type& outer, std::size_t i) {
    return i < outer.recipe().types.size() ? outer.recipe().types[i].get() : nullptr;
  });
}

std::vector<const Type*> types_in_signature(const Type& type) {
  return members_first(type, [](const Type& outer, std::size_t i) {
    return i < outer.parts().size() && !sole_scalar(outer) ? outer.parts()[i].type.get() : nullptr;
  });
}

}  // namespace weft
