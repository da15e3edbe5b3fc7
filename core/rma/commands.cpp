#include "core/rma/commands.hpp"

namespace weft::rma {

void carry_out(const Command& command, const std::byte* operand, Strides target, std::byte* old,
               BlockAllocator& blocks) {
  if (command.verb == Verb::swap) {
    return compare_and_swap(operand, operand + command.bytes, old, target.front().run(0),
                            static_cast<std::size_t>(command.bytes));
  }
  if (command.fetch) gather(target, old, command.bytes);
  apply(command.update, {operand, static_cast<std::size_t>(command.operand_size)}, target, blocks);
}

void OwnedMessage::Release::operator()(OwnedMessage* message) const {
  if (!message->is_under_way()) {
    delete message;
    return;
  }
  message->detach();
  message->abandon();
}

OwnedMessage::Ptr OwnedMessage::make(BlockAllocator& blocks, Count room) {
  Ptr message(new (blocks) OwnedMessage);
  message->bytes_ = ScratchBuffer(blocks, room);
  return message;
}

void OwnedMessage::send(const Team& team, int rank, int tag, Count size) {
  const Data data = raw_bytes(bytes(), size);
  if (!try_send(team, rank, tag, data)) start(team, rank, tag, data);
}

void send_copy(const Team& team, int rank, int tag, const Data& data) {
  if (try_send(team, rank, tag, data)) return;
  const OwnedMessage::Ptr message = OwnedMessage::make(team.blocks(), data.bytes);
  data.read(0, message->bytes(), data.bytes);
  message->send(team, rank, tag, data.bytes);
}

}  // namespace weft::rma
