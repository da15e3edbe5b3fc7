#include "test/sim/provider.hpp"

#include <algorithm>

#include "core/p2p/protocol/tagged/tag_layout.hpp"

namespace weft::sim {
namespace {

constexpr Outcome failure{.kind = Outcome::Kind::failed, .label = {}, .cause = "cut off"};

bool takes(TagPattern pattern, Label label) {
  return ((pattern.tag ^ label.tag) & ~pattern.ignored) == 0;
}

}  // namespace

Fabric::Fabric(World& shared, const Limits& engines)
    : world(shared),
      limits{.tag_bits = world.dice.pick({48, 60, 64}),
             .largest = world.dice.pick<Count>({200, 1000, 1 << 30}),
             .prompt = world.dice.pick<Count>({64, 128, 200}),
             .sends = world.dice.pick({4, 16, 1024}),
             .receives = world.dice.pick({12, 32, 1024}),
             .unexpected = world.dice.pick({0, 1, 4}),
             .matches_lazily = world.dice.one_in(4),
             .connects_to_receive = world.dice.one_in(2),
             .unclaimable = {100, world.dice.pick<Count>({0, 0, 400})}},
      protocol(engines),
      buffers_everything(world.dice.one_in(4)),
      ignores_the_dead(world.dice.one_in(2)),
      providers(world.ranks) {}

Provider::Provider(Fabric& fabric, int rank) : fabric_(fabric), world_(fabric.world), rank_(rank) {
  fabric.providers[rank] = this;
}

bool Provider::carries(PeerId peer) const {
  return static_cast<int>(peer) / world_.ranks_per_host != rank_ / world_.ranks_per_host;
}

bool Provider::send(PeerId to, Label label, std::span<const std::byte> bytes,
                    OperationContext& operation) {
  const TaggedLimits& limits = fabric_.limits;
  expect(carries(to) && std::ssize(bytes) <= limits.largest, "a send is beyond the provider");
  expect(limits.tag_bits == 64 || label.tag >> limits.tag_bits == 0, "a tag is too wide");
  if (limits.tag_bits >= TaggedLimits::wide_tag_bits) label.data &= UINT32_MAX;
  if (world_.hinders(6)) return false;
  ++world_.events;
  // What can be matched may be staged whole by its receiver.
  const bool is_own = label.tag >= tagged::TagLayout(limits.tag_bits).notice_tag();
  expect(is_own || std::ssize(bytes) <= fabric_.protocol.longest_whole, "a long message is whole");
  if (is_own && std::ssize(bytes) == fabric_.protocol.piece) ++fabric_.pieces;
  unsent_.push_back({rank_, static_cast<int>(to), label, {}, bytes, &operation});
  return true;
}

bool Provider::post(std::optional<PeerId> from, TagPattern pattern, std::span<std::byte> room,
                    OperationContext& operation) {
  expect(!room.empty() && std::ssize(room) <= fabric_.limits.largest, "a buffer has a bad size");
  if (world_.hinders(10)) return false;
  ++world_.events;
  posted_.push_back({from, pattern, room, &operation});
  if (!fabric_.limits.matches_lazily) match();
  return true;
}

void Provider::cancel(OperationContext& operation) {
  const auto found = std::ranges::find(posted_, &operation, &Posted::operation);
  if (found == posted_.end()) return;
  posted_.erase(found);
  (fabric_.limits.matches_lazily ? cancellations_ : completions_)
      .push_back({&operation, {.kind = Outcome::Kind::cancelled, .label = {}}});
}

std::optional<Outcome> Provider::claim(TagPattern pattern, OperationContext& operation) {
  const auto found = std::ranges::find_if(
      unexpected_, [&](const Message& each) { return takes(pattern, each.label); });
  if (found == unexpected_.end()) return std::nullopt;
  const auto [shortest, longest] = fabric_.limits.unclaimable;
  expect(std::ssize(found->bytes) < shortest || std::ssize(found->bytes) > longest,
         "a message is claimed that would never arrive");
  ++world_.events;
  found->receive = &operation;
  claimed_.splice(claimed_.end(), unexpected_, found);
  return Outcome{.bytes = std::ssize(found->bytes), .label = found->label};
}

Provider::Messages::iterator Provider::claimed_by(const OperationContext& operation) {
  const auto found = std::ranges::find(claimed_, &operation, &Message::receive);
  expect(found != claimed_.end(), "a message is fetched that was not claimed");
  return found;
}

bool Provider::fetch(Label /*label*/, std::span<std::byte> room, OperationContext& operation) {
  if (world_.hinders(10)) return false;
  ++world_.events;
  const auto message = claimed_by(operation);
  expect(room.size() == message->bytes.size(), "a claimed message gets the wrong room");
  message->room = room;
  moving_.splice(moving_.end(), claimed_, message);
  return true;
}

Outcome Provider::fetch_now(Label /*label*/, std::span<std::byte> room,
                            OperationContext& operation) {
  const auto message = claimed_by(operation);
  expect(message->bytes.data() == message->copy.data(), "a long message is fetched at once");
  message->room = room;
  const Outcome outcome = move(*message);
  claimed_.erase(message);
  return outcome;
}

void Provider::match() {
  for (auto receive = posted_.begin(); receive != posted_.end() && !unexpected_.empty();) {
    const auto message = std::ranges::find_if(unexpected_, [&](const Message& each) {
      return takes(receive->pattern, each.label) &&
             static_cast<int>(receive->from.value_or(each.from)) == each.from;
    });
    if (message == unexpected_.end()) {
      ++receive;
      continue;
    }
    message->receive = receive->operation;
    message->room = receive->room;
    moving_.splice(moving_.end(), unexpected_, message);
    receive = posted_.erase(receive);
  }
}

Outcome Provider::move(Message& message) {
  ++world_.events;
  const bool was_copied = message.bytes.data() == message.copy.data();
  const bool failed = !was_copied && world_.is_cut(message.from, rank_);
  fabric_.providers[message.from]->end_send(message.send, failed);
  if (failed) return failure;
  std::copy_n(message.bytes.begin(), std::min(message.bytes.size(), message.room.size()),
              message.room.begin());
  // The length of a truncated message is not told.
  if (message.bytes.size() > message.room.size())
    return {Outcome::Kind::truncated, 0, message.label};
  return {Outcome::Kind::done, std::ssize(message.bytes), message.label};
}

void Provider::end_send(OperationContext* operation, bool failed) {
  if (operation != nullptr) completions_.push_back({operation, failed ? failure : Outcome{}});
}

// A send that waits for a receive at a dead rank ends with an error, or never.
void Provider::cut_off() {
  for (Messages* messages : {&arriving_, &unexpected_, &claimed_}) {
    for (Message& message : *messages) {
      if (message.send == nullptr || !world_.is_cut(message.from, rank_)) continue;
      Provider& sender = *fabric_.providers[message.from];
      OperationContext* send = std::exchange(message.send, nullptr);
      fabric_.ignores_the_dead ? sender.ignored_.push_back(send) : sender.end_send(send, true);
      ++world_.events;
    }
  }
  if (!world_.ending) return;
  for (OperationContext* send : std::exchange(ignored_, {})) end_send(send, true);
}

bool Provider::poll() {
  while (!unsent_.empty() && !world_.hinders(4)) {
    Message& message = unsent_.front();
    ++world_.events;
    if (world_.is_cut(rank_, message.to)) {
      end_send(message.send, true);
      unsent_.pop_front();
      continue;
    }
    if (fabric_.buffers_everything || std::ssize(message.bytes) <= fabric_.limits.prompt) {
      message.copy.assign(message.bytes.begin(), message.bytes.end());
      message.bytes = message.copy;
      end_send(std::exchange(message.send, nullptr), false);
    }
    Messages& wire = fabric_.providers[message.to]->arriving_;
    wire.splice(wire.end(), unsent_, unsent_.begin());
  }
  if (world_.victim >= 0) cut_off();

  while (!arriving_.empty() && !world_.hinders(4)) {
    unexpected_.splice(unexpected_.end(), arriving_, arriving_.begin());
    ++world_.events;
  }
  if (!fabric_.limits.matches_lazily || !world_.hinders(2)) match();
  moving_.remove_if([&](Message& message) {
    if (world_.hinders(3)) return false;
    const Outcome outcome = move(message);
    completions_.push_back({message.receive, outcome});
    return true;
  });

  bool finished = false;
  while (!cancellations_.empty() || (!completions_.empty() && !world_.hinders(4))) {
    std::vector<Completion>& queue = cancellations_.empty() ? completions_ : cancellations_;
    std::swap(queue[world_.dice.below(std::ssize(queue))], queue.back());
    const Completion completion = queue.back();
    queue.pop_back();
    completion.operation->finish(completion.outcome);
    finished = true;
  }
  return finished;
}

}  // namespace weft::sim
