#pragma once

#include <vector>

#include "core/coll/recovery/message.hpp"
#include "core/coll/recovery/roster.hpp"

namespace weft::recovery {

// One member's part in spreading a revocation: log p steps, and up to 2 log p messages from each.
//
// A member tells those at each power of two on either side. Its two nearest are always members that
// are not gone, so the survivors form a ring: if one of them knows, all come to.
class Revocation {
 public:
  // The roster is borrowed.
  Revocation(const Roster& roster, Post post) : roster_(roster), post_(std::move(post)) {}

  bool is_known() const { return known_; }
  void begin() { known_ = true; }
  void hear(int from);
  // Follows any of the above, and any change of the roster.
  void advance();

 private:
  void tell(int member);

  const Roster& roster_;
  Post post_;
  bool known_ = false;
  std::vector<int> informed_;
};

}  // namespace weft::recovery
