#include "core/runtime/startup_wait.hpp"

#include <algorithm>
#include <vector>

#include "core/base/error.hpp"

namespace weft {

int StartupWait::first_ready(std::initializer_list<pollfd> wanted) const {
  using std::chrono::milliseconds;
  std::vector<pollfd> watched(wanted);
  watched.push_back({lifeline, POLLRDHUP, 0});
  const milliseconds longest = meanwhile ? milliseconds(1) : std::chrono::hours(1);
  while (true) {
    const auto left = std::chrono::ceil<milliseconds>(deadline - Clock::now());
    const auto patience = static_cast<int>(std::clamp(left, milliseconds(0), longest).count());
    if (::poll(watched.data(), watched.size(), patience) > 0) {
      if (watched.back().revents != 0) fail(ErrorClass::proc_aborted, "the launcher has gone");
      return std::ranges::find_if(watched, &pollfd::revents)->fd;
    }
    if (patience == 0) return -1;
    if (meanwhile) meanwhile();
  }
}

void StartupWait::let_other_report() const {
  constexpr int milliseconds_for_its_report = 1000;
  pollfd launcher{lifeline, POLLRDHUP, 0};
  ::poll(&launcher, 1, milliseconds_for_its_report);
}

}  // namespace weft
