#pragma once

#include "core/runtime/shared_memory.hpp"
#include "datatypes/count.hpp"

namespace weft::coll {

// Memory is optional if its user has a slower way. It then never takes a process's last
// descriptors.
enum class Need : bool { optional, required };

// Ranks of one host, with the two collectives that handing memory to them takes.
class Sharers {
 public:
  virtual int size() const = 0;
  virtual int rank() const = 0;
  virtual int minimum(int own) = 0;
  virtual void bcast(void* buffer, Count bytes, int root) = 0;

 protected:
  ~Sharers() = default;
};

// As `share_memory` of core/coll/sharing.hpp.
Mapping hand_over_memory(Sharers& all, const char* name, std::size_t size, Need need);

}  // namespace weft::coll
