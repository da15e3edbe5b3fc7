#pragma once

#include <sys/utsname.h>

namespace weft {

// The host's name is `nodename`. uname fails only for a bad address.
inline utsname this_machine() {
  utsname machine{};
  uname(&machine);
  return machine;
}

}  // namespace weft
