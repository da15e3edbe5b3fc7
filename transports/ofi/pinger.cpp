#include "transports/ofi/pinger.hpp"

#include <algorithm>

#include "core/p2p/protocol/tagged/tag_layout.hpp"

namespace weft::ofi {

void Pinger::start(PeerId self) {
  self_ = self;
  tag_ = tagged::TagLayout(transport_.limits().tag_bits).ping_tag();
  listener_is_due_ = true;
  push();
}

void Pinger::enqueue(PeerId peer, Kind kind) {
  const auto is_same = [&](const Message& each) { return each.to == peer && each.kind == kind; };
  if (std::ranges::none_of(waiting_, is_same)) waiting_.emplace_back(*this, peer, kind);
  push();
}

void Pinger::push() {
  if (listener_is_due_) {
    listener_is_due_ = !transport_.post(std::nullopt, {.tag = tag_},
                                        std::as_writable_bytes(std::span(&heard_, 1)), *this);
  }
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    const auto message = next++;
    if (transport_.send(message->to, {.tag = tag_, .data = self_},
                        std::as_bytes(std::span(&message->kind, 1)), *message)) {
      sent_.splice(sent_.end(), waiting_, message);
    }
  }
}

void Pinger::expire(int calls) {
  waiting_.remove_if([&](Message& message) { return ++message.age > calls; });
}

// A failure shows as a missing echo.
void Pinger::Message::finish(const Outcome& /*outcome*/) {
  pinger.finished_ = true;
  pinger.sent_.erase(std::ranges::find_if(pinger.sent_, [&](auto& each) { return &each == this; }));
}

void Pinger::finish(const Outcome& outcome) {
  finished_ = listener_is_due_ = true;
  const auto from = static_cast<PeerId>(outcome.label.data);
  if (outcome.kind != Outcome::Kind::done || !transport_.carries(from)) return;
  if (heard_ == Kind::ping) {
    enqueue(from, Kind::echo);
  } else {
    echoes_.insert(from);
  }
}

}  // namespace weft::ofi
