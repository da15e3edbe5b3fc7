#include "core/rma/client.hpp"

#include <algorithm>

namespace weft::rma {
namespace {

// Bounds the memory that replies take on both sides.
constexpr int most_awaited = 1024;

// How long a shared lock lets queued exclusive ones go first. Those may be waiting for a reader
// that in turn waits for this process.
constexpr std::chrono::milliseconds patience_with_writers{20};

int reply_tag_for(std::uint64_t number) {
  return first_reply_tag + 2 * static_cast<int>(number % ((tag_upper_bound - first_reply_tag) / 2));
}

// Lists of awaited replies are in the order of their numbers.
bool heard_up_to(const auto& awaited, std::uint64_t number) {
  return awaited.empty() || awaited.front().number > number;
}

// A step takes its peer off the list. It may wait, while other threads add peers that are not owed
// the step.
void drain_peers(auto& peers, const auto& step) {
  for (auto left = peers.size(); left > 0 && !peers.empty(); --left) step(peers.front());
}

// Gives the command the runs for as many whole items of `target`, from `offset` on, as it holds.
// Returns their size.
Count take_runs(CommandBuffer& buffer, const Data& target, Count offset, Count item_size,
                Count most_bytes = most_data) {
  const auto address = reinterpret_cast<Count>(target.base);
  Count size = std::min(target.bytes - offset, most_bytes - most_bytes % item_size);
  if (target.layout == nullptr) {
    buffer.command.runs = 1;
    buffer.runs.front() = {address + offset, size};
    return size;
  }
  const std::span<Run> room(buffer.runs.data(), most_runs);
  std::span<Run> runs = list_runs(*target.layout, offset, size, room);
  size = 0;
  for (const Run run : runs) size += run.length;
  if (size % item_size != 0) {
    size -= size % item_size;
    runs = list_runs(*target.layout, offset, size, room);
  }
  for (Run& run : runs) {
    run.displacement = reinterpret_cast<Count>(displace(target.base, run.displacement));
  }
  buffer.command.runs = static_cast<std::int32_t>(runs.size());
  return size;
}

}  // namespace

Client::Awaited::Awaited(Client& owner, Peer& from, const Data& into, Count at, Count size,
                         Completion* request)
    : Task(owner.team_.engine()),
      client(owner),
      number(++owner.last_number_),
      rank(from.rank),
      result(into),
      layout(into.layout),
      offset(at),
      completion(request) {
  Data room = result;
  if (size == 0) {
    room = raw_bytes(&confirmation, 1);
  } else if (result.layout == nullptr) {
    room = raw_bytes(result.base + offset, size);
  } else if (size < result.bytes) {
    staged = ScratchBuffer(client.team_.blocks(), size);
    room = raw_bytes(staged.data(), size);
  }
  reply.notify(this);
  reply.start(client.team_, rank, reply_tag_for(number), room);
  from.awaited.push_back(*this);
  client.all_awaited_.push_back(*this);
  ++client.awaited_;
  if (completion != nullptr) completion->hold();
}

void Client::Awaited::run() {
  if (stream && stream->error() != nullptr) reply.cancel();
  if (!reply.done() || (stream && !stream->done())) return;
  std::optional<Error> failure;
  if (const Error* cause = stream && stream->error() ? stream->error() : reply.error()) {
    failure = *cause;
  } else if (reply.status().bytes == 0 && !reply.status().cancelled) {
    failure.emplace(ErrorClass::rma_range,
                    text("an access lies outside the memory that rank {} has attached", rank));
  } else if (staged.data() != nullptr) {
    result.write(offset, staged.data(), reply.status().bytes);
  }
  if (completion != nullptr) {
    completion->drop(failure ? &*failure : nullptr);
  } else if (!client.failure_) {
    client.failure_ = failure;
  }
  --client.awaited_;
  delete this;
}

void Client::issue(Peer& peer, CommandBuffer& buffer, Count payload_size,
                   std::optional<Reply> reply) {
  const Data message = raw_bytes(&buffer, buffer.size_with(payload_size));
  if (!reply) {
    buffer.command.reply_tag = no_reply;
    const bool access = buffer.command.verb == Verb::update;
    if (!access || !try_send(team_, peer.rank, command_tag, message, SendFlags::burst)) {
      send(team_, peer.rank, command_tag, message);
    }
    if (access && !peer.unconfirmed()) unconfirmed_.push_back(peer);
    return;
  }

  auto* awaited = new (team_.blocks())
      Awaited(*this, peer, reply->result, reply->offset, reply->size, reply->completion);
  const int tag = buffer.command.reply_tag = reply_tag_for(awaited->number);
  if (reply->stream != nullptr) {
    awaited->stream.emplace().notify(awaited);
    awaited->stream->start(team_, peer.rank, tag + 1, *reply->stream);
  }
  peer.unconfirmed_hook.unlink();
  try {
    send(team_, peer.rank, command_tag, message);
  } catch (const Error&) {
    for (Awaited& each : peer.awaited) each.reply.cancel();
    throw;
  }
  wait_until(team_.engine(), [&] { return awaited_ <= most_awaited; });
}

void Client::order(Peer& peer, Command command, std::optional<Reply> reply) {
  CommandBuffer buffer;
  buffer.command = command;
  issue(peer, buffer, 0, reply);
}

Client::Peer& Client::open(int rank) {
  Peer& peer = peer_at(rank);
  if (on_demand_ && peer.lock == Peer::Lock::none) lock(rank, LockType::shared);
  wait_until(team_.engine(), [&] { return peer.lock != Peer::Lock::asked; });
  return peer;
}

// A target checks each command by itself, which would let the start of a bad operation through.
void Client::check_first(Peer& peer, const Data& target) {
  CommandBuffer buffer;
  for (Count done = 0; done < target.bytes;) {
    done += take_runs(buffer, target, done, 1, target.bytes);
    Completion answer;
    try {
      issue(peer, buffer, 0, Reply{.completion = &answer});
    } catch (const Error& cause) {
      answer.hold();
      answer.drop(&cause);
    }
    answer.drop();
    finish(team_.engine(), answer);
  }
}

void Client::stream(int rank, Verb verb, const Data& target, const Reply& reply) {
  Peer& peer = open(rank);
  if (unchecked_ && verb == Verb::stream_in) check_first(peer, target);
  CommandBuffer buffer;
  buffer.command.verb = verb;
  take_runs(buffer, target, 0, 1, target.bytes);
  issue(peer, buffer, 0, reply);
}

void Client::put(int rank, const Data& origin, const Data& target, Completion* completion) {
  if (target.layout == nullptr && target.bytes > most_data) {
    return stream(rank, Verb::stream_in, target, {.completion = completion, .stream = &origin});
  }
  update(rank, {Builtin::replace}, origin, {}, target, completion);
}

void Client::get(int rank, const Data& origin, const Data& target, Completion* completion) {
  if (target.layout == nullptr && target.bytes > most_data) {
    return stream(rank, Verb::stream_out, target, {origin, 0, origin.bytes, completion});
  }
  update(rank, {}, {}, origin, target, completion);
}

void Client::update(int rank, Update update, const Data& operand, const Data& result,
                    const Data& target, Completion* completion) {
  // Another thread may free the datatypes while this one waits.
  const std::array<Ref<const Type>, 3> layouts{operand.layout, result.layout, target.layout};
  Peer& peer = open(rank);
  const bool fetch = result.bytes > 0;
  CommandBuffer buffer;
  buffer.command = {.verb = Verb::update, .update = update, .fetch = fetch};
  for (Count done = 0; done < target.bytes;) {
    const Count size = take_runs(buffer, target, done, info_of(update.item).size);
    if (unchecked_ && done == 0 && size < target.bytes) check_first(peer, target);
    const Count sent = std::clamp(operand.bytes - done, Count{0}, size);
    if (sent > 0) operand.read(done, buffer.payload(), sent);
    const Reply reply{result, done, fetch ? size : 0, completion};
    issue(peer, buffer, sent, fetch || unchecked_ ? std::optional(reply) : std::nullopt);
    done += size;
  }
}

void Client::swap(int rank, const void* value, const void* expected, void* result,
                  const Data& target) {
  Peer& peer = open(rank);
  CommandBuffer buffer;
  buffer.command.verb = Verb::swap;
  const Count size = take_runs(buffer, target, 0, 1);
  raw_bytes(value, size).read(0, buffer.payload(), size);
  raw_bytes(expected, size).read(0, buffer.payload() + size, size);
  issue(peer, buffer, 2 * size, Reply{raw_bytes(result, size), 0, size});
}

void Client::lock(int rank, LockType type) {
  Peer& peer = peer_at(rank);
  peer.lock = Peer::Lock::asked;
  const std::uint64_t number = last_number_ + 1;
  const auto granted = [&] { return heard_up_to(peer.awaited, number); };
  try {
    order(peer, {.verb = Verb::lock, .lock_type = type}, Reply{});
    if (type == LockType::shared) {
      const Clock::time_point enough = Clock::now() + patience_with_writers;
      wait_until(
          team_.engine(), [&] { return granted() || Clock::now() > enough; }, may_end_unaided);
      if (!granted()) order(peer, {.verb = Verb::insist}, std::nullopt);
    }
  } catch (const Error&) {
    peer.lock = Peer::Lock::none;
    throw;
  }
  wait_until(team_.engine(), granted);
  peer.lock = Peer::Lock::held;
  if (!peer.locked_hook.is_linked()) locked_.push_back(peer);
}

void Client::confirm(Peer& peer) {
  if (peer.unconfirmed()) order(peer, {.verb = Verb::check}, Reply{});
}

void Client::unlock(Peer& peer) {
  peer.locked_hook.unlink();
  if (peer.lock != Peer::Lock::held) return;
  peer.lock = Peer::Lock::none;
  order(peer, {.verb = Verb::unlock}, peer.unconfirmed() ? std::optional(Reply{}) : std::nullopt);
}

bool Client::settle(std::optional<int> rank, Goal goal) {
  Peer* const only = rank ? &peer_at(*rank) : nullptr;
  bool waited = false;
  // Commands that other threads issue meanwhile are not waited for.
  const auto hear_replies = [&] {
    const auto heard = [&, last = last_number_] {
      return only != nullptr ? heard_up_to(only->awaited, last) : heard_up_to(all_awaited_, last);
    };
    waited |= !heard();
    wait_until(team_.engine(), heard);
  };

  if (goal == Goal::unlocked) {
    // A stream uses the target's memory after later commands have been carried out.
    hear_replies();
    if (only == nullptr) on_demand_ = false;
    only != nullptr ? unlock(*only) : drain_peers(locked_, [&](Peer& peer) { unlock(peer); });
  }
  if (goal != Goal::local) {
    only != nullptr ? confirm(*only)
                    : drain_peers(unconfirmed_, [&](Peer& peer) { confirm(peer); });
  }
  hear_replies();
  return waited;
}

void Client::report_failure() {
  if (failure_) throw Error(*std::exchange(failure_, std::nullopt));
}

}  // namespace weft::rma
