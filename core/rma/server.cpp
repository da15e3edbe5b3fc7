#include "core/rma/server.hpp"

#include <algorithm>
#include <climits>
#include <list>
#include <optional>

#include "core/p2p/request/packed_copy.hpp"

namespace weft::rma {
namespace {

// After so many batches the rest of the engine gets its turn.
constexpr int batches_per_turn = 64;
// A wildcard has every poll search the provider's unexpected messages, which slows all traffic. A
// receive for each rank lengthens the list that the provider walks for each message.
constexpr int most_ranks_by_name = 8;
// With so many, the server takes no more until a stream has ended.
constexpr int most_batches_behind_streams = 256;
// A longer get is sent straight from the window.
constexpr Count longest_copied_get = 4096;

const BatchHeader& header_of(const Data& message) {
  return *reinterpret_cast<const BatchHeader*>(message.base);
}

bool is_well_formed(const Data& message) {
  const std::byte* const end = message.base + message.bytes;
  const auto* command = header_of(message).first();
  Count fetched = 0;
  for (int left = header_of(message).commands; left > 0; --left, command = command->next()) {
    if (displace(command + 1, 0) > end) return false;
    fetched += command->fetched();
  }
  return displace(command, 0) == end && fetched == header_of(message).fetched;
}

bool needs_stream(const BatchHeader& batch) {
  if (batch.commands != 1) return false;
  const Command& command = *batch.first();
  return command.streamed || (command.verb == Verb::get && command.bytes > longest_copied_get &&
                              runs_in(command.strides()) == 1);
}

}  // namespace

// A command whose data is a message of its own. Its origin's later batches wait behind it.
class Server::Stream final : private Task {
 public:
  Stream(Server& server, int origin)
      : Task(server.team_.engine()), server_(server), team_(server.team_), origin_(origin) {
    send_.notify(this);
    receive_.notify(this);
  }

  void add(const Data& message) {
    batches_.emplace_back(team_.blocks(), message);
    ++server_.batches_behind_streams_;
    if (transfer_ == nullptr) run();
  }

 private:
  const BatchHeader& batch() const { return header_of(batches_.front().data()); }

  void run() override {
    for (; !batches_.empty(); batches_.pop_front(), --server_.batches_behind_streams_) {
      if (!needs_stream(batch())) {
        server_.obey(origin_, batch());
        continue;
      }
      if (transfer_ == nullptr) begin(*batch().first());
      if (!transfer_->done()) return;
      if (std::exchange(transfer_, nullptr) == &receive_) end_receive(*batch().first());
      server_.schedule();
    }
    const int origin = origin_;
    server_.streams_.erase(origin);
  }

  void begin(const Command& command) {
    const bool allowed = server_.regions_.get().cover(command.strides());
    const Data run = raw_bytes(command.strides().front().run(0), allowed ? command.bytes : 0);
    if (!command.streamed) {
      transfer_ = &send_;
      send_.start(team_, origin_, batch().reply_tag, run);
      return send_.detach();
    }
    transfer_ = &receive_;
    // The operand of a refused put is dropped by truncation.
    if (command.verb == Verb::put && runs_in(command.strides()) == 1) {
      return receive_.start(team_, origin_, batch().reply_tag + 1, run);
    }
    operand_ = ScratchBuffer(team_.blocks(), command.operand_size);
    receive_.start(team_, origin_, batch().reply_tag + 1,
                   raw_bytes(operand_.data(), command.operand_size));
  }

  void end_receive(const Command& command) {
    const ScratchBuffer operand = std::move(operand_);
    const OwnedMessage::Ptr reply = OwnedMessage::make(team_.blocks(), batch().reply_size());
    *reply->bytes() = {};
    const bool done =
        receive_.error() == nullptr &&
        (operand.data() == nullptr || server_.access(command, operand.data(), reply->bytes()));
    reply->send(team_, origin_, batch().reply_tag, done ? batch().reply_size() : 0);
  }

  Server& server_;
  const Team& team_;
  int origin_;
  std::list<PackedCopy> batches_;
  Request* transfer_ = nullptr;  // of the first batch
  Send send_;
  Receive receive_;
  ScratchBuffer operand_;
};

Server::Server(const Team& team, std::span<const Target> targets)
    : Task(team.engine()), team_(team), targets_(targets), control_(*targets[team.rank()].control) {
  const bool by_name = team.matcher().external != nullptr && team.size() <= most_ranks_by_name;
  for (int rank = 0; rank < (by_name ? team.size() : 1); ++rank) {
    Listener& listener = listeners_.emplace_back();
    listener.source = by_name ? rank : any_source;
    listener.buffer = ScratchBuffer(team.blocks(), longest_batch);
    listener.receive.notify(this);
    listen(listener);
  }
}

Server::~Server() = default;

void Server::listen(Listener& listener) {
  listener.receive.start(team_, listener.source, command_tag,
                         raw_bytes(listener.buffer.data(), longest_batch));
}

void Server::stop() {
  stopped_ = true;
  // Commands that need no reply may still be on their way in.
  for (Listener& listener : listeners_) listener.receive.cancel();
  for (const Listener& listener : listeners_) wait(team_.engine(), listener.receive);
  wait_until(team_.engine(), [&] { return streams_.empty(); });
}

void Server::run() {
  for (Listener& listener : listeners_) serve(listener);
}

void Server::serve(Listener& listener) {
  const Receive& receive = listener.receive;
  for (int turn = 0; turn < batches_per_turn && !stopped_ && listener.source != proc_null &&
                     receive.done() && batches_behind_streams_ < most_batches_behind_streams;
       ++turn) {
    if (receive.error() == nullptr) {
      accept(receive.status().source, raw_bytes(listener.buffer.data(), receive.status().bytes));
    } else if (!outlasts_loss(listener)) {
      listener.source = proc_null;
      return;
    }
    listen(listener);
  }
}

// The survivors are still served. Returns whether this listener can hear from any.
bool Server::outlasts_loss(const Listener& listener) {
  lock_queue_.admit();
  team_.context().acknowledge(INT_MAX);
  return listener.source == any_source;
}

void Server::accept(int origin, const Data& message) {
  if (message.bytes < Count{sizeof(BatchHeader)} || !is_well_formed(message)) {
    fail(ErrorClass::intern, "rank {} sent a malformed one-sided command", origin);
  }
  const BatchHeader& batch = header_of(message);
  if (batch.offered && !take_offer(origin, batch.ticket)) return;
  if (!streams_.contains(origin) && !needs_stream(batch)) return obey(origin, batch);
  std::unique_ptr<Stream>& stream = streams_[origin];
  if (!stream) stream = std::make_unique<Stream>(*this, origin);
  stream->add(message);
}

bool Server::take_offer(int origin, Tickets::Ticket ticket) {
  Control* const theirs = targets_[origin].control;
  if (theirs != nullptr && theirs->tickets.take(Tickets::counter_for(team_.rank()), ticket)) {
    return true;
  }
  --control_.unseen_offers;
  return false;
}

void Server::obey(int origin, const BatchHeader& batch) {
  const Command* command = batch.first();
  if (batch.commands == 1 && command->verb == Verb::lock) {
    return lock_queue_.ask(origin, batch.reply_tag, command->lock_type);
  }
  const OwnedMessage::Ptr reply = OwnedMessage::make(team_.blocks(), batch.reply_size());
  std::byte* old = reply->bytes();
  *old = {};
  bool refused = false;
  for (int index = 0; index < batch.commands; ++index, command = command->next()) {
    bool done = true;
    if (command->verb <= Verb::check) {
      done = access(*command, command->operand(), old);
    } else {
      synchronize(origin, *command);
    }
    if (batch.itemized) reply->bytes()[batch.fetched + index] = static_cast<std::byte>(!done);
    refused |= !done && !batch.itemized;
    old += command->fetched();
  }
  if (batch.reply_tag == no_reply) return;
  reply->send(team_, origin, batch.reply_tag, refused ? 0 : batch.reply_size());
}

// Returns false if the command is refused.
bool Server::access(const Command& command, const std::byte* operand, std::byte* old) {
  const bool allowed = regions_.get().cover(command.strides());
  if (!allowed || command.verb == Verb::check) {
    std::fill_n(old, command.fetched(), std::byte{});
    return allowed;
  }
  std::optional<Latched> guard;
  if (command.is_atomic()) guard.emplace(control_.latch, team_);
  carry_out(command, operand, command.strides(), old, team_.blocks());
  return true;
}

void Server::synchronize(int origin, const Command& command) {
  switch (command.verb) {
    case Verb::insist:
      return lock_queue_.insist();
    case Verb::unlock:
      return lock_queue_.release(command.lock_type);
    case Verb::nudge:
      return lock_queue_.admit();
    case Verb::notice:
      notices_.insert(origin);
      return;
    default:
      fail(ErrorClass::intern, "rank {} sent an unknown one-sided command", origin);
  }
}

}  // namespace weft::rma
