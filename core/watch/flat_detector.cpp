#include "core/watch/flat_detector.hpp"

#include <cstring>

namespace weft {
namespace {

// From a leaf. The root's words are nothing, for a probe, or a roster's number and a byte a rank.
struct LeafWords {
  std::uint32_t roster = 0;
  Signal signal;
};

}  // namespace

void FlatLeaf::restart() {
  detector_ = std::make_unique<DeadlockDetector>(RankTree{1, 2}, [this](PeerId, Signal signal) {
    const LeafWords words{roster_, signal};
    to_root_(std::as_bytes(std::span(&words, 1)));
  });
}

void FlatLeaf::hear(std::span<const std::byte> words) {
  std::uint32_t roster = 0;
  if (words.size() < sizeof roster) return detector_->hear({signals::probe});
  std::memcpy(&roster, words.data(), sizeof roster);
  if (std::exchange(roster_, roster) == roster) return;
  exited_.clear();
  for (PeerId rank = 0; sizeof roster + rank < words.size(); ++rank) {
    if (words[sizeof roster + rank] != std::byte{}) exited_.push_back(rank);
  }
  restart();
}

void FlatRoot::set_exited(PeerId rank, bool exited) {
  if (has_exited_[rank] == exited) return;
  has_exited_[rank] = exited;
  ++roster_;
  detector_.reset();
  stalled_.erase(rank);
  send_roster();
}

bool FlatRoot::hear(PeerId from, std::span<const std::byte> words) {
  LeafWords said;
  if (words.size() != sizeof said) return false;
  std::memcpy(&said, words.data(), sizeof said);
  if (said.signal.kind == signals::stalled) stalled_[from] = said.roster;
  if (said.roster != roster_) {
    send_roster();
    return false;
  }

  if (!detector_) {
    std::vector<PeerId> remaining;
    for (PeerId rank = 0; rank < has_exited_.size(); ++rank) {
      if (!has_exited_[rank]) remaining.push_back(rank);
    }
    if (remaining.size() == has_exited_.size()) return false;  // The ranks' own tree is whole.
    detector_.emplace(std::move(remaining), [this](PeerId to, Signal) { send_(to, {}); });
  }
  detector_->hear(said.signal);
  return detector_->advance(Clock::now());
}

void FlatRoot::send_roster() {
  if (stalled_.empty()) return;
  std::vector<std::byte> words(sizeof roster_);
  std::memcpy(words.data(), &roster_, sizeof roster_);
  for (const bool exited : has_exited_) words.push_back(static_cast<std::byte>(exited));
  std::erase_if(stalled_, [&](const auto& stalled) {
    if (stalled.second != roster_) send_(stalled.first, words);
    return stalled.second != roster_;
  });
}

}  // namespace weft
