#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace weft {

// The timeout of a job whose launcher is no LauncherMonitor, so that its ranks keep the time.
struct TimeLimit {
  static std::optional<TimeLimit> from_environment();
  // For the programs that this process becomes or starts.
  static void start(std::int64_t seconds);

  std::int64_t seconds;
  std::chrono::system_clock::time_point deadline;
};

// What a rank has done with MPI.
struct Usage {
  struct Flow {
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
  };
  struct Route {
    std::string transport;
    Flow sent;
    Flow received;
  };
  struct Partner {
    int rank = 0;
    Flow sent;
  };
  static constexpr std::size_t max_partners = 10;

  double seconds = 0;
  double seconds_waiting = 0;
  std::vector<Route> routes;
  std::vector<Partner> partners;  // those to which it has sent the most bytes, first

  std::vector<std::byte> encode() const;
  static Usage decode(std::span<const std::byte> bytes);
};

// A launcher that watches over the whole job.
class LauncherMonitor {
 public:
  // Never waits. Once it has returned true, the rank owes a `report_wait`.
  virtual bool take_report_request() = 0;
  // The words of a FlatLeaf and its root. `take_report_request` reads those that have come.
  virtual void send_signal(std::span<const std::byte> words) = 0;
  virtual std::vector<std::vector<std::byte>> take_signals() = 0;
  // Each takes an encoded HangReport: this rank's own, or the whole job's.
  virtual void report_wait(std::span<const std::byte> report) = 0;
  virtual void report_deadlock(std::span<const std::byte> report) = 0;
  virtual void account(const Usage& usage) = 0;
  // The launcher rings this eventfd when it wants the profile of a rank that it is about to end.
  virtual void offer_profile(int bell) = 0;
  // Takes an encoded RankProfile. Any thread may call it.
  virtual void report_profile(std::span<const std::byte> profile) = 0;

 protected:
  ~LauncherMonitor() = default;
};

}  // namespace weft
