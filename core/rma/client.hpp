#pragma once

#include <map>
#include <optional>

#include "core/base/scratch_buffer.hpp"
#include "core/p2p/protocol/endpoint.hpp"
#include "core/p2p/request/receive.hpp"
#include "core/p2p/request/send.hpp"
#include "core/rma/commands.hpp"
#include "core/rma/completion.hpp"

namespace weft::rma {

// The origin's side of a window whose targets are reached by commands. A `target` describes memory
// at addresses of the target's process. A `completion` may be null.
class Client {
 public:
  // If `unchecked`, only a target knows whether an access lies in its window.
  Client(Team team, bool unchecked) : team_(std::move(team)), unchecked_(unchecked) {}

  // In these two, `origin` and `target` have the same number of bytes.
  void put(int rank, const Data& origin, const Data& target, Completion* completion);
  void get(int rank, const Data& origin, const Data& target, Completion* completion);
  // As `apply`, where a `result` that has any bytes has as many as `target`.
  void update(int rank, Update update, const Data& operand, const Data& result, const Data& target,
              Completion* completion);
  void swap(int rank, const void* value, const void* expected, void* result, const Data& target);

  void lock(int rank, LockType type);
  // From now on, the first access to a rank takes its shared lock.
  void lock_on_demand() { on_demand_ = true; }

  // What `settle` does for the operations begun so far. Each step includes those before it.
  enum class Goal { local, remote, unlocked };
  // No rank means all of them. Returns whether there was anything to wait for.
  bool settle(std::optional<int> rank, Goal goal);
  // Throws, once, the first error of an operation that had no request.
  void report_failure();

 private:
  struct Peer;

  // A command whose reply is yet to come. It destroys itself.
  struct Awaited final : Task, Pooled {
    Awaited(Client& owner, Peer& from, const Data& into, Count at, Count size, Completion* request);
    void run() override;

    Client& client;
    std::uint64_t number;
    int rank;
    Data result;
    Ref<const Type> layout;
    Count offset;
    ScratchBuffer staged;  // for a piece of a result that has a layout
    std::byte confirmation{};
    Completion* completion;
    Receive reply;
    std::optional<Send> stream;
    SelfUnlinkingHook hook;
    SelfUnlinkingHook client_hook;
  };

  struct Peer {
    enum class Lock : std::uint8_t { none, asked, held };

    bool unconfirmed() const { return unconfirmed_hook.is_linked(); }

    int rank = 0;
    Lock lock = Lock::none;
    SelfUnlinkingHook unconfirmed_hook{};
    SelfUnlinkingHook locked_hook{};
    List<Awaited, SelfUnlinkingHook, &Awaited::hook> awaited{};
  };

  // What a command's reply holds: bytes [offset, offset + size) of `result`, or nothing.
  struct Reply {
    Data result{};
    Count offset = 0;
    Count size = 0;
    Completion* completion = nullptr;
    const Data* stream = nullptr;  // to be sent after the command
  };

  Peer& peer_at(int rank) { return peers_.try_emplace(rank, Peer{rank}).first->second; }
  Peer& open(int rank);
  void issue(Peer& peer, CommandBuffer& buffer, Count payload_size, std::optional<Reply> reply);
  void order(Peer& peer, Command command, std::optional<Reply> reply);
  void stream(int rank, Verb verb, const Data& target, const Reply& reply);
  void check_first(Peer& peer, const Data& target);
  void confirm(Peer& peer);
  void unlock(Peer& peer);

  Team team_;
  bool unchecked_;
  bool on_demand_ = false;
  std::map<int, Peer> peers_;  // those used so far; other threads add to it during a wait
  // These let a call for all ranks pass over those that it has no business with.
  List<Peer, SelfUnlinkingHook, &Peer::unconfirmed_hook> unconfirmed_;  // by a reply
  List<Peer, SelfUnlinkingHook, &Peer::locked_hook> locked_;
  List<Awaited, SelfUnlinkingHook, &Awaited::client_hook> all_awaited_;
  std::uint64_t last_number_ = 0;
  int awaited_ = 0;
  std::optional<Error> failure_;
};

}  // namespace weft::rma
