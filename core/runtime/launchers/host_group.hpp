#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/runtime/local_socket.hpp"
#include "core/runtime/secret.hpp"
#include "core/runtime/startup_wait.hpp"

namespace weft {

// The ranks of a job that meet at one local socket, and so can hand each other shared memory. That
// is the test of "same host": neither a launcher's map nor an identifier is right for containers
// and for copies of a virtual machine. The first rank to come is the leader.
class HostGroup {
 public:
  using Bytes = std::span<const std::byte>;

  HostGroup(LocalAddress address, const Secret& key, int rank, const StartupWait& wait);

  // Admits ranks until `fence` is readable, which shows that all of the job have come somewhere.
  void admit_until(int fence, const StartupWait& wait);

  bool leads() const { return !to_leader_; }
  // For the leader.
  int size() const { return static_cast<int>(members_.size()) + 1; }

  // The rest is collective over the group. The leader takes each rank's record, its own included.
  void gather(Bytes record, const std::function<void(int, Bytes)>& take, const StartupWait& wait);
  // All get the leader's value, or descriptor.
  template <class T>
  T broadcast(T value, const StartupWait& wait) {
    broadcast(std::as_writable_bytes(std::span(&value, 1)), {}, wait);
    return value;
  }
  Descriptor share(Descriptor memory, const StartupWait& wait);

 private:
  struct Member {
    int rank = 0;
    LocalSocket socket;
  };

  Descriptor broadcast(std::span<std::byte> bytes, Descriptor attached, const StartupWait& wait);

  Secret key_;
  int rank_;
  std::optional<LocalListener> listener_;
  std::vector<Member> members_;
  LocalSocket to_leader_;
};

}  // namespace weft
