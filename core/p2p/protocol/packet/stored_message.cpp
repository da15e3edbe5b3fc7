#include "core/p2p/protocol/packet/stored_message.hpp"

#include "core/p2p/protocol/packet/rendezvous.hpp"
#include "datatypes/short_copy.hpp"

namespace weft::packet {

void StoredMessage::make_room(BlockAllocator& blocks) {
  std::byte* room = small_bytes_.data();
  if (length > std::ssize(small_bytes_)) {
    large_bytes_ = ScratchBuffer(blocks, length);
    room = large_bytes_.data();
  }
  into = raw_bytes(room, length);
  state_ = State::arriving;
}

void StoredMessage::note_rts(const Control& rts) {
  number = rts.number;
  sender_waits = true;
  address_ = rts.address;
}

void StoredMessage::starve() {
  starving_ = true;
  from_->starved.push_back(*this);
}

void StoredMessage::stop_starving() {
  if (!starving_) [[likely]]
    return;
  starving_ = false;
  from_->starved.erase(ReceiveTargets::s_iterator_to(*this));
  if (from_->starved.empty()) from_->starving_hook.unlink();
}

void StoredMessage::fetch(BlockAllocator& blocks) {
  stop_starving();
  make_room(blocks);
  sender_waits = false;
  send_cts(*from_, number, length, *this);
}

void StoredMessage::cancel() {
  PacketEndpoint& from = *from_;
  const Count spent = charge();
  delete this;
  from.release(spent);
}

void StoredMessage::answer_sender() {
  if (std::exchange(sender_waits, false)) release_sender(*from_, number, refused);
}

void StoredMessage::hand_to(Receive& receive) {
  if (state_ != State::rts) answer_sender();
  if (state_ == State::arriving) {
    taker_ = &receive;
    return;
  }
  const std::unique_ptr<StoredMessage> self(this);
  stop_starving();
  --from_->unmatched;
  end_match(*from_, arrival(), receive);
  if (state_ == State::whole) [[likely]] {
    receive.into.write(0, into.base, receive.status().bytes);
    return receive.end_transfer(nullptr);
  }
  if (state_ == State::rts) return send_cts(*from_, number, length, receive, address_);
  // The peer may have come back since.
  const Error cut_off(ErrorClass::proc_aborted, "the message's sender left in the middle of it");
  receive.end_transfer(from_->loss != nullptr ? from_->loss : &cut_off);
}

bool StoredMessage::try_receive(const Data& data, Status& received) {
  if (state_ != State::whole || sender_waits || data.layout != nullptr || length > data.bytes ||
      length > Count{longest_short_copy}) {
    return false;
  }
  const std::unique_ptr<StoredMessage> self(this);
  short_copy(data.base, into.base, static_cast<std::size_t>(length));
  --from_->unmatched;
  end_match(*from_, arrival(), data.bytes, received);
  return true;
}

void StoredMessage::drop() {
  answer_sender();
  wanted_ = false;
  if (state_ != State::arriving) cancel();
}

void StoredMessage::end_transfer(const Error* cause) {
  state_ = cause == nullptr ? State::whole : State::lost;
  if (taker_ != nullptr) {
    hand_to(*taker_);
  } else if (!wanted_) {
    drop();
  }
}

}  // namespace weft::packet
