#include "core/rma/batch.hpp"

#include <algorithm>

namespace weft::rma {
namespace {

// An origin may hold a batch for each of many targets, and most batches stay short.
constexpr Count first_room = 1024;

}  // namespace

Batch::Batch(Origin& origin, int rank)
    : origin_(origin),
      rank_(rank),
      message_(OwnedMessage::make(origin.team.blocks(), first_room)),
      room_(first_room) {}

void Batch::move_to(Count room) {
  OwnedMessage::Ptr other = OwnedMessage::make(origin_.team.blocks(), room);
  std::memcpy(other->bytes(), message_->bytes(), static_cast<std::size_t>(size_));
  message_ = std::move(other);
  room_ = room;
}

void Batch::add(const Order& order) {
  const Command& command = order.command;
  const Count size = size_ + command.size();
  if (size > room_) move_to(std::min(4 * size, longest_batch));
  std::memset(message_->bytes() + size - 8, 0, 8);  // the filling
  const Command* added = new (message_->bytes() + size_) Command(command);
  std::ranges::copy(order.strides, const_cast<Stride*>(added->strides().data()));

  if (!command.streamed) {
    if (command.operand_size > 0) {
      order.operand.read(order.offset, added->operand(), command.operand_size);
    }
  } else if (order.operand.layout == nullptr) {
    streamed_ = raw_bytes(order.operand.base + order.offset, command.operand_size);
  } else {
    packed_operand_ = ScratchBuffer(origin_.team.blocks(), command.operand_size);
    order.operand.read(order.offset, packed_operand_.data(), command.operand_size);
    streamed_ = raw_bytes(packed_operand_.data(), command.operand_size);
  }

  if (command.fetch || command.streamed || order.may_be_refused || command.verb == Verb::lock) {
    results_.push_back({order.result, order.result.layout, order.offset, command.fetched(),
                        header_.fetched, header_.commands, order.completion});
    if (order.completion != nullptr) order.completion->hold();
  }
  header_.itemized |= order.may_be_refused;
  header_.fetched += static_cast<std::int32_t>(command.fetched());
  ++header_.commands;
  runs_ += command.is_access() ? runs_in(order.strides) : 0;
  size_ = size;
}

std::byte* Batch::reply_room() {
  if (reply_room_ != nullptr) return reply_room_;
  header_.itemized &= header_.commands > 1;
  if (header_.commands == 1 && header_.fetched > 0 && !results_.front().layout) {
    return reply_room_ = results_.front().into.base + results_.front().offset;
  }
  staged_reply_ = ScratchBuffer(origin_.team.blocks(), header_.reply_size());
  return reply_room_ = staged_reply_.data();
}

// It may run inside progress, where an exception would end the job.
void Batch::transmit() try {
  *bytes() = header_;
  message_->send(origin_.team, rank_, command_tag, size_);
  if (stream_) stream_->start(origin_.team, rank_, header_.reply_tag + 1, *streamed_);
} catch (const Error& cause) {
  failure_ = cause;
  stream_.reset();
}

void Batch::send_unanswered() {
  transmit();
  if (failure_) origin_.end(nullptr, &*failure_);
}

void Batch::send(int reply_tag, std::optional<Tickets::Ticket> offer, Task& follower) {
  header_.reply_tag = reply_tag;
  header_.offered = offer.has_value();
  header_.ticket = offer.value_or(0);
  std::byte* const room = reply_room();
  reply_.emplace().notify(&follower);
  reply_->start(origin_.team, rank_, reply_tag, raw_bytes(room, header_.reply_size()));
  if (streamed_) stream_.emplace().notify(&follower);
  transmit();
  if (failure_) reply_->cancel();
}

bool Batch::done() {
  if (stream_ && stream_->error() != nullptr) {
    failure_ = *stream_->error();
    stream_.reset();
    reply_->cancel();
  }
  return reply_->done() && (!stream_ || stream_->done());
}

void Batch::withdraw() {
  reply_->cancel();
  reply_.reset();
}

void Batch::end(const Result& result, const Error* cause) {
  if (cause == nullptr && staged_reply_.data() != nullptr && result.size > 0) {
    result.into.write(result.offset, reply_room_ + result.place, result.size);
  }
  origin_.end(result.completion, cause);
}

void Batch::end() {
  if (reply_ && !failure_) {
    if (reply_->error() != nullptr) {
      failure_ = *reply_->error();
    } else if (reply_->status().bytes == 0) {
      failure_ = outside_attached_memory(rank_);
    }
  }
  if (failure_ && (results_.empty() || header_.commands > std::ssize(results_))) {
    origin_.end(nullptr, &*failure_);
  }
  for (const Result& result : results_) {
    if (!failure_ && header_.itemized &&
        reply_room_[header_.fetched + result.command] != std::byte{}) {
      const Error refusal = outside_attached_memory(rank_);
      end(result, &refusal);
    } else {
      end(result, failure_ ? &*failure_ : nullptr);
    }
  }
}

void Batch::end_first(int count) {
  move_to(room_);  // A revoked offer may still be leaving.
  const Command* command = commands();
  for (int index = 0; index < count; ++index, command = command->next()) {
    const_cast<Command*>(command)->verb = Verb::check;
  }
  const auto rest = std::ranges::lower_bound(results_, count, {}, &Result::command);
  std::for_each(results_.begin(), rest, [&](const Result& result) { end(result, nullptr); });
  results_.erase(results_.begin(), rest);
}

}  // namespace weft::rma
