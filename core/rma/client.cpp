#include "core/rma/client.hpp"

#include <algorithm>
#include <array>

#include "core/p2p/progress/engine.hpp"
#include "core/p2p/protocol/engine_config.hpp"

namespace weft::rma {
namespace {

// How long a shared lock lets queued exclusive ones go first. Those may be waiting for a reader
// that in turn waits for this process.
constexpr std::chrono::milliseconds patience_with_writers{20};

// A put or get up to this size may wait for others to join it in a batch.
constexpr Count longest_short_access = 8 << 10;
// Offered pieces of a get are copied twice, by two cores at once, which beats the kernel from here
// on. Those of a put would be copied four times.
constexpr Count shortest_offered_long_get = 128 << 10;
// After so much, a neighbour that has come back to MPI gets offers again.
constexpr Count longest_copy_by_kernel = 1 << 20;
// A target sees nothing of RMA, and would go to sleep on an origin that needs it to poll.
constexpr std::chrono::milliseconds time_between_wakes{1};

using StrideRoom = std::array<Stride, most_strides>;

// A step takes its element off the list. It may wait, while other threads add elements that are not
// owed the step.
void drain(auto& list, const auto& step) {
  for (auto left = list.size(); left > 0 && !list.empty(); --left) step(list.front());
}

}  // namespace

Client::Peer& Client::open(int rank) {
  Peer& peer = peer_at(rank);
  if (on_demand_ && peer.lock == Peer::Lock::none && targets_[rank].control == nullptr) {
    lock(rank, LockType::shared);
  }
  wait_until(origin_.team.engine(), [&] { return peer.lock != Peer::Lock::asked; });
  return peer;
}

// Returns false if only the target can tell.
bool Client::check_range(TargetQueue& queue, const Data& target) {
  if (!dynamic_) return true;
  const Regions* regions = queue.regions();
  if (regions == nullptr) return false;
  StrideRoom room;
  for (Count done = 0; done < target.bytes;) {
    const Piece piece = list_strides(target, done, longest_piece, 1, room);
    if (!regions->cover(piece.strides)) throw outside_attached_memory(queue.rank());
    done += piece.bytes;
  }
  return true;
}

// A target checks each command by itself, which would let the start of a bad operation through.
void Client::ask_target(TargetQueue& queue, const Data& target) {
  StrideRoom room;
  for (Count done = 0; done < target.bytes;) {
    const Piece piece = list_strides(target, done, longest_piece, 1, room);
    Completion answer;
    queue.add({.command = {.verb = Verb::check},
               .strides = piece.strides,
               .completion = &answer,
               .may_be_refused = true});
    queue.post(false);
    answer.drop();
    finish(origin_.team.engine(), answer);
    done += piece.bytes;
  }
}

// Cuts an operation into commands, from the order's offset on.
void Client::issue(Peer& peer, Order order, const Data& target) {
  TargetQueue& queue = peer.queue;
  Command& command = order.command;
  const bool outward = order.operand.bytes > 0;
  const Data& buffer = outward ? order.operand : order.result;
  const bool plain = !command.is_atomic() && buffer.layout == nullptr && target.layout == nullptr;
  const bool prefers_kernel = outward || target.bytes < shortest_offered_long_get;
  const bool was_idle = !queue.has_posted();
  order.may_be_refused = !check_range(queue, target);

  StrideRoom room;
  for (Count& done = order.offset; done < target.bytes;) {
    const Count rest = target.bytes - done;
    if (plain && rest > longest_short_access && queue.copies() &&
        (prefers_kernel || queue.is_away())) {
      const Stride run = Stride::of(target.base + done, std::min(rest, longest_copy_by_kernel));
      if (queue.copy(outward, buffer.base + done, run)) done += run.length;
      continue;
    }
    const Piece piece = list_strides(target, done, queue.piece_size(plain, outward),
                                     info_of(command.update.item).size, room);
    if (order.may_be_refused && done == 0 && piece.bytes < rest) ask_target(queue, target);
    order.strides = piece.strides;
    command.bytes = static_cast<std::int32_t>(piece.bytes);
    command.operand_size = static_cast<std::int32_t>(
        command.verb == Verb::swap ? order.operand.bytes
                                   : std::clamp(order.operand.bytes - done, Count{0}, piece.bytes));
    queue.add(order);
    queue.pace();
    done += piece.bytes;
  }
  // No command closes this kind of epoch, so a fetch gains nothing by waiting unless it has
  // company.
  if (command.fetch && was_idle && origin_.epoch == Epoch::lock_all) queue.post(false);
}

// Returns how many of the first bytes the fabric moves.
Count Client::use_rma(Peer& peer, bool outward, const Data& origin, const Data& target,
                      Completion* completion) {
  const int rank = peer.queue.rank();
  if (!fabric_ || !fabric_->reaches(rank) || origin.layout != nullptr || target.layout != nullptr) {
    return 0;
  }
  // In software each operation is a message and an answer, which a batch has once for many. And the
  // command that closes an epoch travels in the same batch.
  const bool in_software = fabric_->limits().in_software;
  if (in_software && target.bytes <= longest_short_access &&
      (origin_.epoch != Epoch::lock_all || !peer.queue.is_idle() || fabric_->is_busy_with(rank))) {
    return 0;
  }
  if (peer.lags) settle(rank, Goal::remote);
  peer.lags = false;

  const Count offset = target.base - targets_[rank].base;
  Count done = 0;
  for (Count moved = 1; moved > 0 && done < target.bytes; done += moved) {
    const std::span rest(origin.base + done, static_cast<std::size_t>(target.bytes - done));
    moved = fabric_->transfer(outward, rank, offset + done, rest, completion);
  }
  if (const auto now = Clock::now(); in_software && now - peer.woken_at > time_between_wakes) {
    peer.woken_at = now;
    signal(rank, Verb::check);
  }
  return done;
}

void Client::transfer(bool outward, int rank, const Data& origin, const Data& target,
                      Completion* completion) {
  // Another thread may free the datatypes while this one waits.
  const std::array<Ref<const Type>, 2> layouts{origin.layout, target.layout};
  Peer& peer = open(rank);
  const Count done = use_rma(peer, outward, origin, target, completion);
  if (done == target.bytes) return;
  Order order{
      .command = {.verb = Verb::get, .fetch = true}, .offset = done, .completion = completion};
  if (outward) order.command = {.verb = Verb::put, .update = {Builtin::replace}};
  (outward ? order.operand : order.result) = origin;
  issue(peer, order, target);
}

void Client::update(int rank, Update update, const Data& operand, const Data& result,
                    const Data& target, Completion* completion) {
  const std::array<Ref<const Type>, 3> layouts{operand.layout, result.layout, target.layout};
  issue(open(rank),
        {.command = {.verb = Verb::update, .update = update, .fetch = result.bytes > 0},
         .operand = operand,
         .result = result,
         .completion = completion},
        target);
}

void Client::swap(int rank, const void* value, const void* expected, void* result,
                  const Data& target) {
  std::array<std::byte, 2 * sizeof(Cell)> both;
  raw_bytes(value, target.bytes).read(0, both.data(), target.bytes);
  raw_bytes(expected, target.bytes).read(0, both.data() + target.bytes, target.bytes);
  issue(open(rank),
        {.command = {.verb = Verb::swap, .fetch = true},
         .operand = raw_bytes(both.data(), 2 * target.bytes),
         .result = raw_bytes(result, target.bytes)},
        target);
}

void Client::signal(int rank, Verb verb) const {
  const struct {
    BatchHeader header;
    Command command;
  } batch{{.commands = 1}, {.verb = verb}};
  send_copy(origin_.team, rank, command_tag, raw_bytes(&batch, sizeof batch));
}

void Client::lock(int rank, LockType type) {
  Engine& engine = origin_.team.engine();
  Peer& peer = peer_at(rank);
  peer.lock = Peer::Lock::asked;
  peer.lock_type = type;
  Completion grant;
  peer.queue.add({.command = {.verb = Verb::lock, .lock_type = type}, .completion = &grant});
  grant.drop();
  if (type == LockType::shared) {
    const Clock::time_point enough = Clock::now() + patience_with_writers;
    wait_until(
        engine, [&] { return grant.done() || Clock::now() > enough; }, may_end_unaided);
    if (!grant.done()) {
      peer.queue.add({.command = {.verb = Verb::insist}});
      peer.queue.post(false);
    }
  }
  wait(engine, grant);
  peer.lock = grant.error() == nullptr ? Peer::Lock::held : Peer::Lock::none;
  if (grant.error() != nullptr && grant.error()->error_class() == ErrorClass::rma_range) {
    fail(engine.config().class_of_death(),
         "rank {}'s lock is taken, and a rank of the window that may hold it has died", rank);
  }
  if (grant.error() != nullptr) throw Error(*grant.error());
  peer.lags = false;
  if (!peer.locked_hook.is_linked()) locked_.push_back(peer);
}

void Client::unlock(Peer& peer) {
  peer.locked_hook.unlink();
  if (peer.lock != Peer::Lock::held) return;
  peer.lock = Peer::Lock::none;
  peer.queue.add({.command = {.verb = Verb::unlock, .lock_type = peer.lock_type}});
}

void Client::send_notice(int rank, bool meets_again) {
  Peer& peer = peer_at(rank);
  // Once it has the notice, the target may use what this process has yet to read or write.
  if (peer.queue.has_work_here()) settle(rank, Goal::local);
  if (fabric_) fabric_->settle(rank, false);
  peer.queue.add({.command = {.verb = Verb::notice}});
  peer.queue.post(false);
  if (meets_again) peer.queue.count_as_confirmed();
  peer.lags = peer.queue.is_unconfirmed();
}

bool Client::settle(std::optional<int> rank, Goal goal) {
  Peer* const only = rank ? &peer_at(*rank) : nullptr;
  const bool confirm = goal != Goal::local;
  bool waited = false;
  const auto settle_fabric = [&] { waited |= fabric_ && fabric_->settle(rank, !confirm); };

  if (goal == Goal::unlocked) {
    settle_fabric();
    if (only == nullptr) on_demand_ = false;
    only != nullptr ? unlock(*only) : drain(locked_, [&](Peer& peer) { unlock(peer); });
  }
  const auto post = [&](TargetQueue& queue) { queue.post(confirm); };
  if (only != nullptr) {
    post(only->queue);
  } else {
    drain(shared_.holding, post);
    if (confirm) drain(shared_.unconfirmed, post);
  }
  const auto oldest = shared_.ledger.watch(rank);
  waited |= oldest() != nullptr;
  wait_until(origin_.team.engine(), [&] { return oldest() == nullptr; });
  settle_fabric();
  return waited;
}

void Client::report_failure() {
  if (origin_.failure) throw Error(*std::exchange(origin_.failure, std::nullopt));
}

}  // namespace weft::rma
