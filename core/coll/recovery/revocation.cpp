#include "core/coll/recovery/revocation.hpp"

#include <cstdint>

namespace weft::recovery {

void Revocation::hear(int from) {
  known_ = true;
  insert_sorted(informed_, from);
}

void Revocation::advance() {
  if (!known_) return;
  const auto member_at = [&](std::int64_t offset) {
    return static_cast<int>((roster_.self + offset + roster_.size) % roster_.size);
  };
  for (const std::int64_t side : {1, -1}) {
    std::int64_t nearest = 1;
    while (roster_.is_gone(member_at(side * nearest))) ++nearest;
    tell(member_at(side * nearest));
    for (std::int64_t distance = 2; distance < roster_.size; distance *= 2)
      tell(member_at(side * distance));
  }
}

void Revocation::tell(int member) {
  if (member != roster_.self && !roster_.is_gone(member) && insert_sorted(informed_, member))
    post_(member, {Message::Kind::revoke});
}

}  // namespace weft::recovery
