#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace weft {

// Where a program has called MPI.
struct CallSite {
  std::string call;          // "MPI_Recv"
  std::string file;          // of the program or library that made the call
  std::uint64_t offset = 0;  // in that file
};

// The collective operation that a rank waits in. The names are equal on all of its ranks.
struct CollectiveId {
  std::string communicator_id;  // empty if the rank waits in none
  std::string communicator_name;
  int size = 0;
  int number = 0;
};

// What a blocked rank says about itself.
struct HangReport {
  bool still = false;  // nothing has happened to it since it last said that it had stalled
  CallSite site;
  CollectiveId collective;
  std::vector<std::string> lines;  // what it waits for, and what has come in vain
  // A provider does not tell what it is moving. Summed over the ranks, these are above 0 while a
  // message is on its way, or the word that it has been received.
  std::int64_t in_flight = 0;
  std::int64_t unconfirmed = 0;

  std::vector<std::byte> encode() const;
  static HangReport decode(std::span<const std::byte> bytes);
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
  // All of this rank's messages have left, and only a message could end its waits.
  virtual void stalled() = 0;
  // Never waits. Once it has returned true, the rank owes a hang report.
  virtual bool take_report_request() = 0;
  virtual void make_hang_report(const HangReport& hang_report) = 0;
  virtual void account(const Usage& usage) = 0;

 protected:
  ~LauncherMonitor() = default;
};

}  // namespace weft
