#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "core/base/list.hpp"

namespace weft::rma {

// Something that an origin has begun. It leaves its ledger when it is destroyed.
struct Pending {
  std::uint64_t number = 0;
  SelfUnlinkingHook target_hook;
  SelfUnlinkingHook window_hook;
};

// What is under way, oldest first. Numbers let a flush pass over what other threads begin while it
// waits.
class Ledger {
 public:
  using OfTarget = List<Pending, SelfUnlinkingHook, &Pending::target_hook>;

  OfTarget& of(int rank) { return by_rank_[rank]; }
  std::uint64_t last_number() const { return last_number_; }

  void add(OfTarget& target, Pending& pending) {
    pending.number = ++last_number_;
    target.push_back(pending);
    all_.push_back(pending);
  }

  // Gives a function that finds the oldest of what is now under way with a rank, or with any. It
  // gives null once all of that is over.
  auto watch(std::optional<int> rank) {
    OfTarget* const only = rank && !all_.empty() ? &of(*rank) : nullptr;
    return [this, only, last = last_number_]() -> Pending* {
      if (only != nullptr ? only->empty() : all_.empty()) return nullptr;
      Pending& oldest = only != nullptr ? only->front() : all_.front();
      return oldest.number <= last ? &oldest : nullptr;
    };
  }

 private:
  std::map<int, OfTarget> by_rank_;
  List<Pending, SelfUnlinkingHook, &Pending::window_hook> all_;
  std::uint64_t last_number_ = 0;
};

}  // namespace weft::rma
