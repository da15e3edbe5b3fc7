#pragma once

#include <memory>
#include <optional>

#include "core/coll/fold.hpp"
#include "core/p2p/request/receive.hpp"
#include "core/p2p/request/send.hpp"

namespace weft::coll {

// The requests of one kind in the present round. They are made when first needed, in the arena's
// room while that lasts, and serve every later round too.
template <class Transfer>
class Transfers {
 public:
  Transfers() = default;
  Transfers(const Transfers&) = delete;
  Transfers& operator=(const Transfers&) = delete;
  [[gnu::always_inline]] ~Transfers() {
    if (first_ != nullptr) destroy();
  }

  template <class... Args>
  void start(Arena& arena, Task* follower, const Args&... arguments) {
    if (*unstarted_ == nullptr) *unstarted_ = make(arena, follower);
    Node* node = *unstarted_;
    node->transfer.start(arguments...);
    unstarted_ = &node->next;
    if (oldest_ == nullptr) oldest_ = node;
  }

  // The oldest that `retire` has not passed, or null.
  Transfer* oldest() { return oldest_ != nullptr ? &oldest_->transfer : nullptr; }
  void retire() {
    if (&oldest_->next == unstarted_) {
      oldest_ = nullptr;
      unstarted_ = &first_;
    } else {
      oldest_ = oldest_->next;
    }
  }

 private:
  struct Node {
    Transfer transfer;
    Node* next = nullptr;
    bool in_arena = false;
  };

  static Node* make(Arena& arena, Task* follower) {
    const bool in_arena = arena.has_room_for(sizeof(Node));
    Node* node =
        ::new (in_arena ? arena.take(sizeof(Node)) : arena.allocator().take(sizeof(Node))) Node;
    node->in_arena = in_arena;
    node->transfer.notify(follower);
    return node;
  }

  [[gnu::noinline]] void destroy() {
    for (Node* next = first_; next != nullptr;) {
      Node* node = std::exchange(next, next->next);
      const bool in_arena = node->in_arena;
      std::destroy_at(node);
      if (!in_arena) BlockAllocator::give_back(node);
    }
  }

  Node* first_ = nullptr;
  Node* oldest_ = nullptr;
  Node** unstarted_ = &first_;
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
  // What a blocking call lends from its stack: enough for 4 KiB of scratch and 16 transfers.
  using Stack = Arena::Storage<8192>;

  // The room outlives the runner. `follower` is scheduled whenever a transfer ends.
  explicit Runner(const Routes& routes, std::span<std::byte> room = {}, Task* follower = nullptr)
      : Executor(routes.front().team->blocks(), room), routes_(routes), follower_(follower) {}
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
    std::uint16_t bytes;
    int from;
    std::byte* base;
  };
  static_assert(longest_immediate_receive <= UINT16_MAX);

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
  [[gnu::cold]] void note_transfer_error(const Error& error);
  [[gnu::cold]] void note_closure();
  const Error* closure() const;
  // After an exception, takes back the transfers that would otherwise outlive their memory.
  [[gnu::cold]] void withdraw() noexcept;

  Routes routes_;
  Task* follower_;
  // A blocking round's small receives wait for its end, when most can be taken with no request.
  int deferred_count_ = 0;
  std::array<Deferred, 8> deferred_;
  std::optional<Fold> fold_;  // outlives its receive, even after an exception
  Transfers<Send> sends_;
  Transfers<SizedReceive> receives_;
};

}  // namespace weft::coll
