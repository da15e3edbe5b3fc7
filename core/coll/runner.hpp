#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/coll/fold.hpp"
#include "core/p2p/receive.hpp"
#include "core/p2p/send.hpp"

namespace weft::coll {

// The requests of one kind in the present round. The first few live in the object, are made when
// first needed, and serve every later round too.
template <class Transfer>
class Transfers {
 public:
  Transfers() {}  // NOLINT(modernize-use-equals-default): the union must stay unmade.
  Transfers(const Transfers&) = delete;
  Transfers& operator=(const Transfers&) = delete;
  [[gnu::always_inline]] ~Transfers() {
    if (made_ > 0) destroy();
  }

  template <class... Args>
  void start(Task* follower, const Args&... arguments) {
    if (started_ == made_) make_another(follower);
    at(started_).start(arguments...);
    ++started_;
  }

  // The oldest that `retire` has not passed, or null.
  Transfer* oldest() { return retired_ < started_ ? &at(retired_) : nullptr; }
  void retire() {
    if (++retired_ == started_) retired_ = started_ = 0;
  }

 private:
  static constexpr int near_count = 8;

  Transfer& at(int i) { return i < near_count ? near_[i] : *far_[i - near_count]; }

  [[gnu::noinline]] void destroy() { std::destroy_n(near_.data(), std::min(made_, near_count)); }

  void make_another(Task* follower) {
    if (made_ < near_count) {
      ::new (&near_[made_]) Transfer;
    } else {
      far_.push_back(std::make_unique<Transfer>());
    }
    at(made_++).notify(follower);
  }

  int made_ = 0;
  int started_ = 0;
  int retired_ = 0;
  std::vector<std::unique_ptr<Transfer>> far_;
  union {
    std::array<Transfer, near_count> near_;
  };
};

// A receive that remembers the size of its buffer, and may feed a fold.
struct SizedReceive : Receive {
  void start(const Team& team, int source, int tag, const Data& data, Fold* taker) {
    room = data.bytes;
    fold = taker;
    Receive::start(team, source, tag, data);
  }
  bool absorb(Count offset, std::span<const std::byte> piece) override {
    return fold != nullptr && fold->take(offset, piece);
  }

  Count room = 0;
  Fold* fold = nullptr;
};

[[gnu::cold]] Error short_message(const Status& status, Count room);

// Where the messages to one side go. The team is borrowed.
struct Route {
  const Team* team = nullptr;
  int tag = 0;
};
using Routes = std::array<Route, 2>;  // by Side

// The executor that takes each step at once. A step that fails does not stop the later ones, since
// other ranks wait for them; the first error is kept for the end. Where lengths are exact, a rank
// that has failed sends empty messages, so that every rank whose result it spoils fails too.
class Runner final : public Executor {
 public:
  // `follower` is scheduled whenever a transfer ends.
  explicit Runner(const Routes& routes, Task* follower = nullptr)
      : routes_(routes), follower_(follower) {}
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  [[gnu::always_inline]] ~Runner() {
    if (sends_.oldest() != nullptr || receives_.oldest() != nullptr) [[unlikely]]
      withdraw();
  }

  void send(Side side, int to, const Data& data) override;
  void receive(Side side, int from, const Data& data) override;
  void copy(const Data& from, const Data& to) override;
  void reduce(const Reduction& how, const void* left, const void* right, void* out,
              Count count) override;
  // Waits.
  void end_round() override;
  void reduce_round(Side side, int from, const Arrival& arrival) override;

  // A transfer of this round that is not done, or null.
  Request* unfinished();
  // An operation fails if a member has died, even if this rank's steps did not involve it.
  std::unique_ptr<Error> take_error() {
    if (routes_.front().team->context().has_closure()) [[unlikely]]
      note_closure();
    return std::move(error_);
  }

 private:
  struct Deferred {
    Side side;
    int from;
    std::byte* base;
    Count bytes;
  };

  void post(Side side, int from, const Data& data, Fold* fold = nullptr);
  void post_deferred(int first);
  void post_after_deferred(Side side, int from, const Data& data, Fold* fold = nullptr);
  void wait_for_transfers();
  template <class Transfer>
  Request* unfinished_of(Transfers<Transfer>& transfers);
  void check_length(const Send& /*send*/) {}
  void check_length(const SizedReceive& receive) { check_length(receive.status(), receive.room); }
  void check_length(const Status& status, Count room);
  Engine& engine() const { return routes_.front().team->engine(); }
  [[gnu::cold]] void note(const Error& error);
  [[gnu::cold]] void note_closure();
  const Error* closure() const;
  // After an exception, takes back the transfers that would otherwise outlive their memory.
  [[gnu::cold]] void withdraw() noexcept;

  Routes routes_;
  Task* follower_;
  std::unique_ptr<Error> error_;
  // A blocking round's small receives wait for its end, when most can be taken with no request.
  int deferred_count_ = 0;
  std::array<Deferred, 8> deferred_;
  std::optional<Fold> fold_;  // outlives its receive, even after an exception
  Transfers<Send> sends_;
  Transfers<SizedReceive> receives_;
};

}  // namespace weft::coll
