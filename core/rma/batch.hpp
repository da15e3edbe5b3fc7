#pragma once

#include <boost/container/small_vector.hpp>

#include "core/p2p/request/receive.hpp"
#include "core/rma/commands.hpp"
#include "core/rma/ledger.hpp"
#include "core/rma/origin.hpp"

namespace weft::rma {

// One command as an operation gives it. Its operand and result are those from `offset` on.
struct Order {
  Command command;
  Strides strides{};
  Data operand{};
  Data result{};
  Count offset = 0;
  Completion* completion = nullptr;
  bool may_be_refused = false;
};

// Commands for one target, from when they are collected until their results are in place.
class Batch : public Pending, public Pooled {
 public:
  Batch(Origin& origin, int rank);

  const BatchHeader& header() const { return header_; }
  Count size() const { return size_; }
  // What it moves besides its own message.
  Count bytes_apart() const { return header_.fetched + (streamed_ ? streamed_->bytes : 0); }
  Count runs() const { return runs_; }
  bool has_accesses() const { return runs_ > 0; }
  bool needs_reply() const { return !results_.empty(); }

  void add(const Order& order);

  // Sending never waits. If it fails, the batch is done, with that error.
  void send_unanswered();
  // The task is scheduled when the batch may be `done`.
  void send(int reply_tag, std::optional<Tickets::Ticket> offer, Task& follower);
  bool done();
  // Hands out the results.
  void end();

  // For a batch that the origin carries out itself.
  void withdraw();
  const Command* commands() const { return bytes()->first(); }
  std::byte* reply_room();
  // So many commands have been carried out, and the target is to pass over them.
  void end_first(int count);
  void fail(const Error& cause) { failure_ = cause; }

 private:
  struct Result {
    Data into;
    Ref<const Type> layout;
    Count offset;
    Count size;
    Count place;  // in the reply
    int command;
    Completion* completion;
  };

  BatchHeader* bytes() const { return reinterpret_cast<BatchHeader*>(message_->bytes()); }
  void move_to(Count room);
  void transmit();
  void end(const Result& result, const Error* cause);

  Origin& origin_;
  int rank_;
  BatchHeader header_;
  OwnedMessage::Ptr message_;
  Count room_;
  Count size_ = sizeof(BatchHeader);
  Count runs_ = 0;
  boost::container::small_vector<Result, 1> results_;

  std::optional<Data> streamed_;
  ScratchBuffer packed_operand_;
  std::optional<Send> stream_;

  std::optional<Receive> reply_;
  std::byte* reply_room_ = nullptr;
  ScratchBuffer staged_reply_;
  std::optional<Error> failure_;
};

}  // namespace weft::rma
