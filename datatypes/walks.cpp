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

void SignatureWalk::descend(const Type& type, Count copies) {
  if (level_.copies_left > 0) outer_.push_back(level_);
  level_ = {type.parts(), type.parts().begin(), copies};
}

bool SignatureWalk::resume_outer() {
  if (outer_.empty()) return false;
  level_ = outer_.back();
  outer_.pop_back();
  return true;
}

std::vector<const Type*> types_in_recipe(const Type& type) {
  return members_first(type, [](const Type& outer, std::size_t i) {
    return i < outer.recipe().types.size() ? outer.recipe().types[i] : nullptr;
  });
}

std::vector<const Type*> types_in_signature(const Type& type) {
  return members_first(type, [](const Type& outer, std::size_t i) {
    return i < outer.parts().size() && !sole_scalar(outer) ? outer.parts()[i].type : nullptr;
  });
}

}  // namespace weft
