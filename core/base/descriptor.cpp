#include "core/base/descriptor.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>

#include "core/base/error.hpp"

namespace weft {

Descriptor::Descriptor(int result, std::string_view action) : number_(result) {
  if (result < 0) fail_system(action);
}

void Descriptor::reset() {
  if (number_ >= 0) ::close(std::exchange(number_, -1));
}

bool raise_descriptor_limit() {
  rlimit limit{};
  if (errno != EMFILE || getrlimit(RLIMIT_NOFILE, &limit) != 0) return false;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  return true;
}

}  // namespace weft
