#pragma once

#include <map>
#include <span>

#include "core/watch/deadlock_detector.hpp"

// A rank that uses only sessions may exit early, and so leave a gap in the ranks' tree. A launcher
// that sees exits then is the root of a flat tree over the ranks that remain.
//
// Each change to the roster of ranks starts the search anew. The root sends only in answer to
// `stalled`, so it cannot fill the socket of a rank that computes.
namespace weft {

class FlatLeaf {
 public:
  using Sender = std::function<void(std::span<const std::byte>)>;

  explicit FlatLeaf(Sender to_root) : to_root_(std::move(to_root)) { restart(); }
  FlatLeaf(const FlatLeaf&) = delete;
  FlatLeaf& operator=(const FlatLeaf&) = delete;

  void hear(std::span<const std::byte> words);
  // In rising order. The activity must leave out the traffic with these.
  std::span<const PeerId> exited() const { return exited_; }
  DeadlockDetector& detector() { return *detector_; }

 private:
  void restart();

  Sender to_root_;
  std::uint32_t roster_ = 0;
  std::vector<PeerId> exited_;
  std::unique_ptr<DeadlockDetector> detector_;
};

class FlatRoot {
 public:
  using Sender = std::function<void(PeerId to, std::span<const std::byte>)>;

  FlatRoot(PeerId size, Sender send) : send_(std::move(send)), has_exited_(size) {}
  FlatRoot(const FlatRoot&) = delete;
  FlatRoot& operator=(const FlatRoot&) = delete;

  // A script's next program takes the place of one that has exited.
  void set_exited(PeerId rank, bool exited);
  // Returns true if the remaining ranks have just been shown to be deadlocked.
  bool hear(PeerId from, std::span<const std::byte> words);

 private:
  void send_roster();

  Sender send_;
  std::uint32_t roster_ = 0;
  std::vector<bool> has_exited_;
  std::map<PeerId, std::uint32_t> stalled_;   // with the roster under which each said so
  std::optional<DeadlockDetector> detector_;  // made when a rank first speaks under this roster
};

}  // namespace weft
