#pragma once

#include <string>
#include <string_view>

namespace weft {

// A launcher's keys and values, as PMI-1 and PMIx offer them. What a rank has put before a fence,
// the whole job can get after it.
class Store {
 public:
  virtual void put(const std::string& key, std::string_view bytes) = 0;
  // Gives a descriptor that is readable once `end_fence` would not wait.
  virtual int begin_fence() = 0;
  virtual void end_fence() = 0;
  virtual std::string get(int rank, const std::string& key) = 0;

 protected:
  ~Store() = default;
};

}  // namespace weft
