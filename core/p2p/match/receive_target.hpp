#pragma once

#include <boost/intrusive/list_hook.hpp>
#include <span>

#include "core/base/error.hpp"
#include "datatypes/data.hpp"

namespace weft {

using ListHook =
    boost::intrusive::list_member_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>>;

// The place where a message's bytes go as its packets arrive.
class ReceiveTarget {
 public:
  // All `expected` bytes have come, or, with a cause, never will. May destroy the object.
  virtual void end_transfer(const Error* cause) = 0;
  // May use the next bytes where they lie, and returns whether they need no copy then. Only long
  // pieces are offered, and not by every path.
  virtual bool absorb(Count /*offset*/, std::span<const std::byte> /*piece*/) { return false; }

  Data into;  // bytes past its end are dropped
  Count expected = 0;
  Count arrived = 0;
  ListHook inflow_hook;

 protected:
  ~ReceiveTarget() = default;
};

}  // namespace weft
