#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/runtime/peer.hpp"
#include "core/runtime/secret.hpp"
#include "core/runtime/startup_wait.hpp"

namespace weft {

// The rank that speaks for its host while a job starts. Rank 0 is one.
struct HostLeader {
  ProcessName name;
  Secret key;  // the job's
  int ranks_here = 0;
  int job_size = 0;
};

// Weft's own connections among the leaders of a job's hosts, with rank 0 at the root.
class LeaderTree {
 public:
  virtual ~LeaderTree() = default;

  // Where this leader listens, in a form that `connect` takes.
  virtual std::string address() const = 0;
  // The functions below are collective over the leaders. This one throws on all or on none, and
  // does not wait long for a network that does not work.
  virtual void connect(std::string_view root_address, int lifeline) = 0;
  // At the root, `bytes` then holds those of all leaders, one after another.
  virtual void gather(std::vector<std::byte>& bytes, const StartupWait& wait) = 0;
  // Every leader's `bytes` become the root's.
  virtual void broadcast(std::vector<std::byte>& bytes, const StartupWait& wait) = 0;
};

// Gives null if there is to be no tree, and throws if there can be none.
using MakeLeaderTree = std::function<std::unique_ptr<LeaderTree>(const HostLeader&)>;

}  // namespace weft
