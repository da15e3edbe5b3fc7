#include "core/io/worker.hpp"

#include <sched.h>

#include <system_error>

#include "core/io/failure.hpp"

namespace weft::io {
namespace {

// Copying this much of a local file takes about as long as waking a thread and hearing from it.
constexpr Count longest_immediate_span = Count{256} << 10;
constexpr std::chrono::milliseconds idle_time_before_ending{100};

class IndependentAccess : public Request {
 public:
  void perform(Access& access) {
    if (const auto failure = attempt([&] { perform_independently(access); })) set_error(*failure);
    status_.bytes = access.stream.memory_done();
  }
  using Request::complete;
};

bool is_brief(const Access& access) {
  if (access.left() == 0) return true;
  const std::optional<Run> span = access.span();
  return access.storage->is_local() && !access.locking && span &&
         span->length <= longest_immediate_span;
}

}  // namespace

std::unique_ptr<Request> perform_now(Access& access) {
  auto request = std::make_unique<IndependentAccess>();
  request->perform(access);
  request->complete();
  return request;
}

class Worker::Job final : public IndependentAccess {
 public:
  Job(Worker& worker, Access access) : worker_(worker), access_(std::move(access)) {}

  // With the engine lock held.
  void run() {
    perform(access_);
    --worker_.unfinished_;
    --worker_.process_.accesses_to_files;
    complete();
  }

  // A program that frees the request may end with no further call on the file.
  void detach() override {
    if (!done()) wait(worker_.process_.engine, *this);
  }

 private:
  Worker& worker_;
  Access access_;
};

Worker::~Worker() {
  ready_hook.unlink();
  if (!thread_.joinable()) return;
  {
    const std::lock_guard guard(mutex_);
    stopping_ = true;
  }
  bell_.notify_one();
  const Unlocked unlocked(process_.lock);
  thread_.join();
}

std::unique_ptr<Request> Worker::start(Access access) {
  if (access.stream.calls_program() || (unfinished_ == 0 && is_brief(access))) {
    return perform_now(access);
  }
  std::unique_lock guard(mutex_);
  if (!wake()) {
    guard.unlock();
    return perform_now(access);
  }
  auto job = std::make_unique<Job>(*this, std::move(access));
  jobs_.push_back(job.get());
  ++unfinished_;
  ++process_.accesses_to_files;
  schedule();
  return job;
}

// The thread may share the core of a program that now waits for it, and would first spin.
void Worker::run() {
  const Unlocked unlocked(process_.lock);
  sched_yield();
}

void Worker::wait_until_idle() const {
  wait_until(process_.engine, [&] { return unfinished_ == 0; });
}

// False if the process can have no further thread.
bool Worker::wake() {
  if (running_) {
    bell_.notify_one();
    return true;
  }
  try {
    thread_.start("weft-file", [this] { work(); });
  } catch (const std::system_error&) {
    return false;
  }
  // A rank that is bound to one core would otherwise lose it in the call that wakes the thread.
  thread_.set_policy(SCHED_BATCH);
  running_ = true;
  return true;
}

void Worker::work() {
  std::unique_lock guard(mutex_);
  const auto is_wanted = [&] { return stopping_ || !jobs_.empty(); };
  while (bell_.wait_for(guard, idle_time_before_ending, is_wanted) && !jobs_.empty()) {
    Job& job = *jobs_.front();
    jobs_.pop_front();
    guard.unlock();
    process_.lock.visit([&] { job.run(); });
    guard.lock();
  }
  running_ = false;
}

}  // namespace weft::io
