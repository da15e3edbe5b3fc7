#include "core/p2p/match/unexpected_message.hpp"

#include "core/p2p/match/matcher.hpp"
#include "core/p2p/progress/engine.hpp"
#include "core/p2p/protocol/tagged/receive_operations.hpp"
#include "core/p2p/protocol/tagged/tagged_protocol.hpp"
#include "datatypes/short_copy.hpp"

namespace weft {
namespace {

const Error* obstacle(const Team& team, int source) {
  return team.matcher().troubled() ? team.context().obstacle(team.lane(), source) : nullptr;
}

// Throws if there is no such message and none can come.
UnexpectedMessage* find_in_trouble(const Team& team, int source, int tag) {
  if (team.context().bare()) team.matcher().retag_oldest(tag);
  if (UnexpectedMessage* found = team.matcher().find_message(source, tag)) return found;
  if (const Error* cause = obstacle(team, source)) throw Error(*cause);
  return nullptr;
}

// Has progress claim the unexpected messages of a tagged transport, so that a probe sees them.
class Probing {
 public:
  explicit Probing(const Engine& engine) : offload_(engine.offload()) {
    if (offload_ != nullptr) offload_->inbox().add_prober();
  }
  Probing(const Probing&) = delete;
  Probing& operator=(const Probing&) = delete;
  ~Probing() {
    if (offload_ != nullptr) offload_->inbox().remove_prober();
  }

 private:
  TaggedProtocol* offload_;
};

}  // namespace

Index UnexpectedMessage::publish(const Team& team, Ref<ErrorOwner> owner) {
  index_ = slab_->add(this);
  owner_ = std::move(owner);
  team.matcher().remove(*this);
  return index_;
}

void UnexpectedMessage::make_room() {
  std::byte* room = small_bytes_.data();
  if (expected > std::ssize(small_bytes_)) {
    large_bytes_ = ScratchBuffer(expected);
    room = large_bytes_.data();
  }
  into = raw_bytes(room, expected);
  state_ = State::arriving;
}

void UnexpectedMessage::release_sender() {
  if (state_ == State::claimed) return;  // The claim answers.
  if (std::exchange(sender_waits_, false)) inbox_->release_sender(*from_, offer_);
}

void UnexpectedMessage::hand_to(Receive& receive) {
  release_sender();
  if (state_ == State::arriving) {
    taker_ = &receive;
    return;
  }
  const std::unique_ptr<UnexpectedMessage> self(this);
  receive.note_envelope(source_, tag_, expected);
  if (state_ != State::whole) {
    if (state_ == State::offered) return inbox_->accept(*from_, offer_, receive, offered_at_);
    if (state_ == State::claimed) return claim_->hand_to(receive);
    return receive.end_transfer(from_->loss.get());
  }
  receive.into.write(0, into.base, receive.status_.bytes);
  inbox_->consumed(*from_, expected);
  receive.complete();
}

bool UnexpectedMessage::try_receive(const Data& data, Status& received) {
  if (state_ != State::whole || sender_waits_ || data.layout != nullptr || expected > data.bytes ||
      expected > Count{longest_short_copy}) {
    return false;
  }
  const std::unique_ptr<UnexpectedMessage> self(this);
  slab_->remove(index_);
  short_copy(data.base, into.base, static_cast<std::size_t>(expected));
  received = status();
  inbox_->consumed(*from_, expected);
  return true;
}

void UnexpectedMessage::drop() {
  release_sender();
  if (state_ == State::arriving) {
    wanted_ = false;
    return;
  }
  const std::unique_ptr<UnexpectedMessage> self(this);
  if (state_ == State::offered) {
    inbox_->release_sender(*from_, offer_);
  } else if (state_ == State::claimed) {
    claim_->drop();
  } else {
    inbox_->consumed(*from_, expected);
  }
}

void UnexpectedMessage::end_transfer(const Error* cause) {
  state_ = cause == nullptr ? State::whole : State::lost;
  if (taker_ != nullptr) {
    hand_to(*taker_);
  } else if (!wanted_) {
    drop();
  }
}

UnexpectedMessage& probe(const Team& team, int source, int tag) {
  const Probing probing(team.engine());
  Probe blocked{team, source, tag};
  const auto wait_for = [&](const auto& over) {
    wait_until(
        team.engine(), [&] { return over() || blocked.failure; },
        [&] { return Needs{.probe = &blocked}; });
    if (blocked.failure) [[unlikely]]
      throw Error(*blocked.failure);
  };
  team.engine().inbox().seek(&team.matcher(), source, tag);
  UnexpectedMessage* found = nullptr;
  wait_for([&] {
    found = team.matcher().find_message(source, tag);
    return found != nullptr || team.matcher().troubled();
  });
  if (!team.matcher().troubled()) [[likely]]
    return *found;
  while ((found = find_in_trouble(team, source, tag)) == nullptr) {
    const int wanted = team.context().bare() ? any_tag : tag;
    wait_for([&] {
      return team.matcher().find_message(source, wanted) != nullptr ||
             obstacle(team, source) != nullptr;
    });
  }
  return *found;
}

UnexpectedMessage* try_probe(const Team& team, int source, int tag) {
  const auto find = [&] {
    return team.matcher().troubled() ? find_in_trouble(team, source, tag)
                                     : team.matcher().find_message(source, tag);
  };
  if (UnexpectedMessage* found = find()) return found;
  const Probing probing(team.engine());
  team.engine().inbox().seek(&team.matcher(), source, tag);
  poll_for_sought(team.engine());
  return find();
}

}  // namespace weft
