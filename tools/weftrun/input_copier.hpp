#pragma once

#include <vector>

#include "core/base/descriptor.hpp"

namespace weft::weftrun {

// Gives several ranks each the whole of standard input. A rank that does not read holds up no
// other: what it has not taken is kept in memory.
class InputCopier {
 public:
  // The end that a rank reads. All calls come before `start`.
  Descriptor add_reader();
  // Copies in a thread that ends with the input, the readers or the process.
  void start();

 private:
  std::vector<Descriptor> pipes_;
};

}  // namespace weft::weftrun
