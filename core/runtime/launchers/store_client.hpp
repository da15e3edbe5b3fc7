#pragma once

#include <sys/types.h>

#include <optional>
#include <string_view>

#include "core/runtime/launchers/host_exchange.hpp"
#include "core/runtime/launchers/launcher.hpp"
#include "core/runtime/launchers/name_server.hpp"
#include "core/runtime/launchers/start_deadline.hpp"

namespace weft {

// What the clients of PMI-1 and PMIx have in common. Each gives a store that the whole job can
// read after a fence, and one chance to say that the process is done.
class StoreClient : public Launcher, protected Store, protected NameServer {
 public:
  StoreClient() = default;
  StoreClient(const StoreClient&) = delete;
  StoreClient& operator=(const StoreClient&) = delete;
  ~StoreClient() override;

  const Placement& placement() const final { return placement_; }
  RecordTable exchange(RecordTable::Bytes record, const Meanwhile& meanwhile) final;
  void end_exchanges() final { exchange_.reset(); }
  void set_active(bool active) final;
  void expect_return() final;
  NameServer* name_server() final;
  void tolerate_failures() final;
  [[noreturn]] void abort(int status, std::string_view reason) final;

  // Collective over the job, once, before anything else.
  void join(const MakeLeaderTree& make_tree);

 protected:
  // Connects, and tells all of the placement but `job` and `one_host`.
  virtual Placement connect() = 0;
  virtual void finalize() = 0;
  // Asks the launcher to end the job.
  virtual void request_abort(int status) = 0;
  // Whether the launcher ends the job when a process exits without `finalize`.
  virtual bool notices_desertion() const = 0;

 private:
  void finalize_once();
  void end_job(int status, std::string_view reason);
  static void note_exit(int status, void* unused);
  friend void report_desertion();

  Placement placement_;
  std::optional<HostExchange> exchange_;
  pid_t process_ = 0;  // a forked child inherits this object, yet is no rank
  bool active_ = true;
  bool stays_until_exit_ = false;
  bool finalized_ = false;
  bool tolerates_failures_ = false;
  std::optional<StartDeadline> start_deadline_;
  std::optional<int> exit_status_;
};

}  // namespace weft
