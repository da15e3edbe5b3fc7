#include "core/runtime/launchers/store_client.hpp"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/base/error.hpp"
#include "core/base/log.hpp"
#include "core/base/settings.hpp"
#include "core/runtime/launchers/launcher_clients.hpp"

namespace weft {
namespace {

StoreClient* joined = nullptr;

// A launcher that ends a job drops the output that it has not read yet. Waits 0.2 s at most.
void let_launcher_read_output() {
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat file {};
    if (fstat(stream, &file) < 0 || !S_ISFIFO(file.st_mode)) continue;
    int unread = 0;
    for (int turn = 0; turn < 100 && ioctl(stream, FIONREAD, &unread) == 0 && unread > 0; ++turn) {
      usleep(1000);
    }
  }
}

}  // namespace

StoreClient::~StoreClient() {
  if (joined == this) joined = nullptr;
}

void StoreClient::join(const MakeLeaderTree& make_tree) {
  if (wants_fault_tolerance())
    start_deadline_.emplace(std::chrono::seconds(settings().start_timeout));
  placement_ = connect();
  placement_.universe_size = std::max(placement_.universe_size, placement_.size);
  process_ = getpid();
  joined = this;
  on_exit(note_exit, nullptr);
  set_log_prefix(text("weft[{}]", placement_.rank));
  try {
    const HostExchange::Rank self{placement_.rank, placement_.size, this_host(), lifeline()};
    hosts = exchange_.emplace(static_cast<Store&>(*this), self, make_tree).locate_ranks();
  } catch (const Error& error) {
    abort(1, error.what());  // the others would wait for this rank
  }
  key = exchange_->key();
  placement_.job = exchange_->job();
  placement_.one_host = hosts.count() == 1;
}

RecordTable StoreClient::exchange(RecordTable::Bytes record, const Meanwhile& meanwhile) {
  return exchange_.value().exchange(record, meanwhile);
}

// Without need, the goodbye is not left to an exit handler, which `_exit` and `exec` would skip.
void StoreClient::set_active(bool active) {
  active_ = active;
  if (!active && !stays_until_exit_) finalize_once();
}

void StoreClient::expect_return() { stays_until_exit_ = !exit_status_; }

void StoreClient::tolerate_failures() {
  tolerates_failures_ = true;
  start_deadline_.reset();
}

NameServer* StoreClient::name_server() {
  return placement_.one_host || finalized_ || process_ != getpid() ? nullptr : this;
}

void StoreClient::abort(int status, std::string_view reason) {
  end_job(exit_status_for(status), text("aborted: {}", reason));
  _exit(exit_status_for(status));
}

void StoreClient::finalize_once() {
  if (!std::exchange(finalized_, true)) finalize();
}

void StoreClient::end_job(int status, std::string_view reason) {
  flush_output();
  log_line(reason);
  let_launcher_read_output();
  if (!std::exchange(finalized_, true)) request_abort(status);
}

void StoreClient::note_exit(int status, void* /*unused*/) {
  if (joined == nullptr || joined->process_ != getpid()) return;
  joined->exit_status_ = status;
  joined->stays_until_exit_ = false;
  if (!joined->active_) joined->finalize_once();
}

// Runs after the program's exit handlers and destructors, any of which may call MPI_Finalize.
[[gnu::destructor]] void report_desertion() {
  if (joined == nullptr || !joined->exit_status_ || !joined->active_) return;
  if (joined->notices_desertion() || joined->tolerates_failures_) return;
  const int status = joined->exit_status_.value_or(0) & 0xff;
  joined->end_job(std::max(status, 1),
                  text("exited with status {} without calling MPI_Finalize", status));
}

}  // namespace weft
