#include "core/p2p/progress/progress_thread.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include "core/base/log.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;

// The thread takes over after a nap without a visit from the program. Each look costs a few
// microseconds, often of the program's own core, so they are rare unless they gain something.
constexpr Clock::duration shortest_nap = 500us;
constexpr Clock::duration nap_while_serving = 1ms;
constexpr Clock::duration longest_nap = 10ms;
constexpr Clock::duration alert_time = 100ms;
constexpr Clock::duration idle_time_before_ending = 200ms;

// Since Linux 6.12 a thread with a shorter slice runs as soon as it wakes. Otherwise it may wait
// for milliseconds behind the program's, on a core that they share.
void ask_for_short_slices() {
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime, deadline, period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  attributes.runtime = std::chrono::nanoseconds(100us).count();
  if (attributes.policy == SCHED_OTHER) syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace

class ProgressThread::Lease final : public Counted {
 public:
  explicit Lease(ProgressThread& thread) : thread_(thread) { thread_.leases_.add(1); }
  ~Lease() override { thread_.leases_.add(-1); }

 private:
  ProgressThread& thread_;
};

void ProgressThread::attend() {
  if (const std::error_code failure = start(); failure && !std::exchange(reported_, true)) {
    log("cannot start the progress thread, so messages move only during MPI calls: {}",
        failure.message());
  }
}

Ref<Counted> ProgressThread::share() {
  if (const std::error_code failure = start()) {
    fail(ErrorClass::other, "cannot start the progress thread: {}", failure.message());
  }
  loop_.has_new_work = true;
  return new Lease(*this);
}

void ProgressThread::dismiss() {
  if (!thread_.joinable()) return;
  stopping_ = true;
  loop_.presence->ring();
  {
    const Unlocked unlocked(loop_.lock);
    thread_.join();
  }
  loop_.requests->attended = stopping_ = false;
}

void ProgressThread::forget_after_fork() {
  thread_.forget();
  if (loop_.requests != nullptr) loop_.requests->attended = false;
  id_ = 0;
}

bool ProgressThread::may_be_needed() const {
  return leases_.get() > 0 || loop_.requests->has_pending() || loop_.may_owe;
}

bool ProgressThread::is_needed() {
  if (loop_.may_owe && !loop_.owes_deliveries()) loop_.may_owe = false;
  return may_be_needed();
}

std::error_code ProgressThread::start() {
  if (loop_.requests->attended) return {};
  try {
    thread_.start("weft-progress", [this] { run(); });
    loop_.requests->attended = true;
  } catch (const std::system_error& error) {
    return error.code();
  }
  return {};
}

bool ProgressThread::try_to_end() {
  bool ends = false;
  loop_.lock.visit([&] {
    ends = !is_needed();
    if (!ends) return;
    loop_.requests->attended = false;
    id_ = 0;
  });
  return ends;
}

// Returns whether it has.
bool ProgressThread::nap_and_take_over(Clock::duration nap) {
  Presence& presence = *loop_.presence;
  const std::uint32_t heard = presence.bell;
  const auto before = waiter_.visits();
  if (!stopping_ && !presence.summoned) presence.nap(heard, nap);

  const auto now = waiter_.visits();
  const bool has_waited =
      nap == longest_nap || leases_.get() > 0 || (presence.is_away() && loop_.is_urgent);
  const bool is_due =
      presence.summoned.exchange(false) || (now == before && presence.bell == heard && has_waited);
  if (!is_due || !now || stopping_ || !may_be_needed()) return false;
  const auto relieved = [&] { return stopping_ || waiter_.visits() != now || !is_needed(); };
  loop_.lock.visit([&] {
    if (loop_.float_mode) fesetmode(&*loop_.float_mode);
    waiter_.stand_in(Condition(relieved));
  });
  return true;
}

// A program that overlaps keeps the naps short. Any other rings the bell once in a long nap at
// most.
void ProgressThread::run() {
  id_ = gettid();
  ask_for_short_slices();
  Clock::time_point alert_until = Clock::now() + shortest_nap;
  Clock::time_point busy_at = Clock::now();
  for (std::uint32_t starts = 0; !stopping_;) {
    const bool is_alert = Clock::now() < alert_until;
    const bool had_bell = loop_.wants_bell;
    const Clock::duration usual_nap = leases_.get() > 0 ? nap_while_serving : longest_nap;
    const bool took_over = nap_and_take_over(is_alert ? shortest_nap : usual_nap);

    const Clock::time_point now = Clock::now();
    if (took_over && loop_.is_urgent) {
      alert_until = now + alert_time;
    } else if (had_bell && !loop_.wants_bell) {
      alert_until = now + shortest_nap;
    } else if (!is_alert) {
      loop_.wants_bell = true;
    }

    const std::uint32_t starts_before = std::exchange(starts, loop_.requests->starts.get());
    if (starts != starts_before || leases_.get() > 0 || loop_.requests->has_pending())
      busy_at = now;
    if (now - busy_at < idle_time_before_ending) continue;
    if (try_to_end()) return;
    busy_at = now;
  }
  id_ = 0;
}

}  // namespace weft
