#include "core/runtime/launchers/start_deadline.hpp"

#include <unistd.h>

#include "core/base/log.hpp"

namespace weft {

StartDeadline::StartDeadline(std::chrono::seconds limit) {
  thread_.start("weft-start", [this, limit] {
    if (started_.wait_for(limit) == std::future_status::ready) return;
    log("not all ranks have started MPI within {} s, so one may have died; WEFT_START_TIMEOUT sets "
        "that time",
        limit.count());
    _exit(1);
  });
}

StartDeadline::~StartDeadline() {
  start_.set_value();
  thread_.join();
}

}  // namespace weft
