#pragma once

#include <string>

namespace weft {

struct Compatibility {
  bool can_run;
  std::string sentence;  // follows the program's name
};

// Which MPI a program or shared library needs, directly or through its libraries, and whether Weft
// can take that one's place. The program is not run. Changes the loader's variables.
Compatibility judge_program(const std::string& name);

}  // namespace weft
