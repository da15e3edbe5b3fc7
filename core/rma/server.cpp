#include "core/rma/server.hpp"

#include <algorithm>

#include "core/p2p/request/packed_copy.hpp"
#include "core/p2p/request/send.hpp"

namespace weft::rma {
namespace {

// After so many commands the rest of the engine gets its turn.
constexpr int commands_per_turn = 64;

Data memory_of(Run run) { return raw_bytes(displace(nullptr, run.displacement), run.length); }

Count address_of(const void* base) { return reinterpret_cast<Count>(base); }

// Never waits, and keeps no reference to the data.
void reply(const Team& team, int origin, int tag, const Data& data) {
  struct Reply final : Send {
    PackedCopy copy;
  };
  if (tag == no_reply || try_send(team, origin, tag, data)) return;
  auto* send = new Reply;
  send->copy = PackedCopy(team.blocks(), data);
  send->start(team, origin, tag, send->copy.data());
  send->abandon();
}

void confirm(const Team& team, int origin, int tag) {
  const std::byte done{};
  reply(team, origin, tag, raw_bytes(&done, 1));
}

// Receives a streamed put and confirms it. It owns itself.
class Landing final : private Task {
 public:
  Landing(const Team& team, int origin, int reply_tag, Run run)
      : Task(team.engine()), team_(team), origin_(origin), reply_tag_(reply_tag) {
    receive_.notify(this);
    receive_.start(team, origin, reply_tag + 1, memory_of(run));
  }

 private:
  void run() override {
    if (receive_.error() == nullptr) confirm(team_, origin_, reply_tag_);
    delete this;
  }

  Team team_;
  int origin_;
  int reply_tag_;
  Receive receive_;
};

}  // namespace

Server::Server(const Team& team) : Task(team.engine()), team_(team) {
  receive_.notify(this);
  listen();
}

void Server::listen() {
  receive_.start(team_, any_source, command_tag, raw_bytes(&buffer_, sizeof buffer_));
}

void Server::stop() {
  stopped_ = true;
  // An unlock needs no reply, so one may still be on its way in.
  receive_.cancel();
  wait(team_.engine(), receive_);
}

void Server::attach(const void* base, Count size) { regions_.add(address_of(base), size); }

bool Server::detach(const void* base) { return regions_.remove(address_of(base)); }

void Server::run() {
  for (int turn = 0; turn < commands_per_turn && !stopped_ && receive_.done(); ++turn) {
    if (receive_.error() == nullptr) obey(receive_.status().source, receive_.status().bytes);
    listen();
  }
}

void Server::obey(int origin, Count size) {
  const Command& command = buffer_.command;
  if (command.runs < 0 || command.runs > most_runs || size < buffer_.size_with(0)) {
    fail(ErrorClass::intern, "rank {} sent a malformed one-sided command", origin);
  }
  const std::span<const Run> runs(buffer_.runs.data(), static_cast<std::size_t>(command.runs));
  const Data payload = raw_bytes(buffer_.payload(), size - buffer_.size_with(0));
  if (!std::ranges::all_of(runs, [&](Run run) { return regions_.cover(run); })) {
    return reply(team_, origin, command.reply_tag, {});
  }

  switch (command.verb) {
    case Verb::update:
      return update(origin, runs, payload);
    case Verb::swap: {
      const Data target = memory_of(runs.front());
      Cell old;
      compare_and_swap(payload.base, payload.base + target.bytes, old.data(), target.base,
                       static_cast<std::size_t>(target.bytes));
      return reply(team_, origin, command.reply_tag, raw_bytes(old.data(), target.bytes));
    }
    case Verb::stream_in:
      new Landing(team_, origin, command.reply_tag, runs.front());
      return;
    case Verb::stream_out: {
      auto* send = new Send;
      send->start(team_, origin, command.reply_tag, memory_of(runs.front()));
      return send->abandon();
    }
    case Verb::lock:
      return lock({origin, command.reply_tag, command.lock_type});
    case Verb::insist:
      if (held_as_ == LockType::shared) admit_readers();
      return;
    case Verb::unlock:
      unlock();
      [[fallthrough]];
    case Verb::check:
      return confirm(team_, origin, command.reply_tag);
  }
}

void Server::update(int origin, std::span<const Run> runs, const Data& payload) {
  const Command& command = buffer_.command;
  const bool scattered = runs.size() > 1;
  alignas(64) std::array<std::byte, most_data> gathered;
  Data target = memory_of(runs.front());
  if (scattered && command.update.op == Builtin::replace && !command.fetch) {
    target = payload;
  } else if (scattered) {
    target = raw_bytes(gathered.data(), 0);
    for (const Run run : runs) {
      memory_of(run).read(0, target.base + target.bytes, run.length);
      target.bytes += run.length;
    }
  }

  // The origin takes the reply as proof that the memory has changed, so the reply goes last.
  alignas(64) std::array<std::byte, most_data> kept;
  const bool keeps = command.fetch && payload.bytes > 0;
  const Data old = raw_bytes(kept.data(), keeps ? target.bytes : 0);
  apply(command.update, payload, old, target);
  Count done = 0;
  for (const Run run : scattered ? runs : runs.first(0)) {
    const Count n = std::min(run.length, payload.bytes - done);
    memory_of(run).write(0, target.base + done, n);
    done += n;
  }
  if (!command.fetch) return confirm(team_, origin, command.reply_tag);
  reply(team_, origin, command.reply_tag, keeps ? old : target);
}

// Claims are granted in order, except that readers enter together.
void Server::lock(Claim claim) {
  const bool joins = claim.type == LockType::shared && held_as_ == LockType::shared;
  if (holders_ == 0 || (joins && writers_.empty())) return grant(claim);
  if (claim.type == LockType::exclusive) return writers_.push_back(claim);
  if (readers_.empty()) writers_before_readers_ = writers_.size();
  readers_.push_back(claim);
}

void Server::unlock() {
  if (--holders_ > 0) return;
  if (!readers_.empty() && writers_before_readers_-- == 0) return admit_readers();
  if (writers_.empty()) return;
  grant(writers_.front());
  writers_.pop_front();
}

void Server::grant(Claim claim) {
  ++holders_;
  held_as_ = claim.type;
  confirm(team_, claim.origin, claim.reply_tag);
}

void Server::admit_readers() {
  for (const Claim claim : readers_) grant(claim);
  readers_.clear();
}

}  // namespace weft::rma
