#include "core/p2p/request/send_buffer.hpp"

#include "core/p2p/request/packed_copy.hpp"
#include "core/p2p/request/send.hpp"

namespace weft {

class SendBuffer::Message final : public Send {
 public:
  Message(SendBuffer& buffer, BlockAllocator& blocks, const Data& data)
      : buffer_(&buffer), copy_(blocks, data), serial_(buffer.next_serial_++) {
    buffer.under_way_.insert(serial_);
    buffer.used_ += data.bytes;
  }
  ~Message() override { buffer_->vacate(serial_, data().bytes); }

  Data data() const { return copy_.data(); }

 private:
  Ref<SendBuffer> buffer_;
  PackedCopy copy_;
  std::uint64_t serial_;
};

class SendBuffer::Flush final : public Request {
 public:
  using Request::complete;
};

void SendBuffer::send(const Team& team, const Transfer& transfer) {
  const Count bytes = transfer.data.bytes;
  if (!has_room(bytes)) poll(team.engine());
  if (!has_room(bytes)) {
    fail(ErrorClass::buffer,
         "a buffered message of {} bytes does not fit the attached buffer, which has {} of {} free",
         bytes, size() - used_, size());
  }
  if (try_send(team, transfer.rank, transfer.tag, transfer.data)) return;
  std::unique_ptr<Message> message(new (team.blocks())
                                       Message(*this, team.blocks(), transfer.data));
  message->start(team, transfer.rank, transfer.tag, message->data());
  if (message->error() != nullptr) throw Error(*message->error());
  message->detach();
  message.release()->abandon();
}

std::unique_ptr<Request> SendBuffer::flush() {
  auto flush = std::make_unique<Flush>();
  if (under_way_.empty()) {
    flush->complete();
  } else {
    flushes_.emplace(next_serial_, flush.get());
  }
  return flush;
}

void SendBuffer::vacate(std::uint64_t serial, Count bytes) {
  used_ -= bytes;
  under_way_.erase(serial);
  const std::uint64_t oldest = under_way_.empty() ? next_serial_ : *under_way_.begin();
  while (!flushes_.empty() && flushes_.begin()->first <= oldest) {
    flushes_.extract(flushes_.begin()).mapped()->complete();
  }
}

}  // namespace weft
