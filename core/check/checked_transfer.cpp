#include "core/check/checked_transfer.hpp"

#include "core/base/settings.hpp"
#include "core/p2p/request/packed_copy.hpp"
#include "core/p2p/request/send.hpp"

namespace weft::check {

// The send, which outlives a transfer that has let it go.
class CheckedTransfer::Outgoing final : public Send, private Task {
 public:
  Outgoing(Checker& checker, CheckedTransfer& transfer)
      : Task(checker.process.engine), owner(&transfer), checker_(checker) {
    notify(this);
  }

  CheckedTransfer* owner;
  std::optional<Copies::Copy> held;
  PackedCopy replaced;
  std::optional<Messages::Receipt> receipt;
  std::optional<Finding> suspicion;
  bool cancelling = false;

 private:
  void run() override {
    const std::unique_ptr<Outgoing> self(this);
    if (cancelling && receipt) {
      checker_.messages.tell_fate(
          *receipt, status().cancelled ? Messages::Fate::cancelled : Messages::Fate::sent);
    }
    if (suspicion && error() == nullptr) checker_.reporter.add(*suspicion);
    if (owner == nullptr) return;
    if (error() != nullptr) owner->set_error(*error());
    if (!owner->plan_.in) owner->status_.cancelled = status().cancelled;
    owner->outgoing_ = nullptr;
    owner->run();
  }

  Checker& checker_;
};

CheckedTransfer::CheckedTransfer(Checker& checker, Comm& comm, Place place, Plan plan,
                                 UnexpectedMessage* message, std::optional<Messages::Ticket> ticket)
    : Hold(Mistake::buffering, place),
      Task(comm.engine()),
      checker_(checker),
      comm_(&comm),
      plan_(std::move(plan)),
      buffers_(make_ref<BufferUse>(checker.buffers, place)),
      probed_(message),
      ticket_(std::move(ticket)) {
  const auto& [out, in] = std::tie(plan_.out, plan_.in);
  const bool receives = in && in->rank != proc_null;
  if (out && out->rank != proc_null && !(plan_.replaces && receives))
    buffers_->add(out->data, Access::read);
  if (receives) buffers_->add(in->data, Access::write);
  receive_.notify(this);
  plan_.persistent ? make_persistent() : restart();
}

CheckedTransfer::~CheckedTransfer() {
  if (outgoing_ != nullptr) outgoing_->owner = nullptr;
}

void CheckedTransfer::restart() {
  awaited_since_.reset();
  const bool is_sound = buffers_->begin();
  if (!is_sound) checker_.reporter.settle();
  try {
    if (!plan_.blocks) buffers_->watch(Access::read);
    if (plan_.out) start_send(*plan_.out);
    if (plan_.in) start_receive(*plan_.in, is_sound);
  } catch (...) {
    buffers_->end();
    throw;
  }
  run();
}

void CheckedTransfer::start_send(const TypedTransfer& out) {
  if (out.rank == proc_null) return;
  const Team& team = comm_->team();
  const auto tell = [&] {
    return is_told(out.rank) ? std::optional(checker_.messages.send(
                                   team, out.rank, out.tag, *out.type, out.data.bytes, place()))
                             : std::nullopt;
  };
  if (plan_.mode == Mode::buffered) {
    plan_.send_buffered(*comm_, out);
    tell();
    return;
  }

  std::unique_ptr<Outgoing> send(new (team.blocks()) Outgoing(checker_, *this));
  const bool is_synchronous =
      plan_.mode == Mode::synchronous || (!settings().buffering && !team.context().bare());
  if (!is_synchronous && is_told(out.rank) && out.data.bytes <= Limits().eager &&
      checker_.holds.applies_to(Mistake::buffering, place().site)) {
    checker_.buffers.copies.make(send->held, out.data.bytes);
  }
  Data data = out.data;
  if (send->held) {
    checker_.holds.enlist(*this);
    data = send->held->data();
    out.data.read(0, data.base, data.bytes);
  } else if (plan_.replaces) {
    send->replaced = PackedCopy(team.blocks(), out.data);
    data = send->replaced.data();
  }
  send->receipt = tell();
  send->start(team, out.rank, out.tag, data,
              is_synchronous || send->held ? SendMode::synchronous : SendMode::standard);
  outgoing_ = send.release();
}

void CheckedTransfer::start_receive(const TypedTransfer& in, bool is_sound) {
  if (!plan_.blocks && is_sound && in.rank != proc_null && in.data.bytes > 0)
    checker_.buffers.copies.make(landing_, in.data.bytes);
  if (landing_) buffers_->watch(Access::write);
  const Data data = landing_ ? landing_->data() : in.data;
  receiving_ = true;
  if (probed_ != nullptr) return receive_.start(probed_, data);
  if (is_told(in.rank)) ticket_ = checker_.messages.post(comm_->team(), {in.rank, in.tag});
  receive_.start(comm_->team(), in.rank, in.tag, data);
}

void CheckedTransfer::end_receive(const TypedTransfer& in) {
  receiving_ = false;
  status_ = receive_.status();
  const Error* failure = receive_.error();
  if (failure != nullptr) set_error(*failure);
  const bool has_message =
      !status_.cancelled && (failure == nullptr || failure->error_class() == ErrorClass::truncate);
  if (landing_ && has_message) {
    buffers_->look_for_changes(Access::write);
    copy(landing_->data(), in.data, std::min(status_.bytes, in.data.bytes));
  }
  if (!plan_.blocks) buffers_->watch(Access::write);
  landing_.reset();

  const auto ticket = std::exchange(ticket_, {});
  if (!ticket) return;
  Messages& messages = checker_.messages;
  if (!has_message && probed_ == nullptr) return messages.withdraw(*ticket);
  messages.expect(probed_ != nullptr ? *ticket : messages.match(*ticket, status_), *in.type,
                  in.data.bytes, place());
}

void CheckedTransfer::run() {
  if (done()) return;
  if (receiving_ && receive_.done()) end_receive(*plan_.in);
  if (!receiving_ && outgoing_ == nullptr) complete();
}

// Of a send with a receive, the send goes on.
void CheckedTransfer::cancel() {
  if (receiving_) receive_.cancel();
  if (outgoing_ != nullptr && !plan_.in && !outgoing_->done()) {
    if (!std::exchange(outgoing_->cancelling, true) && outgoing_->receipt)
      checker_.messages.tell_fate(*outgoing_->receipt, Messages::Fate::in_doubt);
    outgoing_->cancel();
  }
  run();
}

// The program will learn of the end in some other way, so its buffers may change at any time.
void CheckedTransfer::detach() {
  buffers_->end();
  if (is_holding()) return loosen(std::nullopt);
  if (outgoing_ != nullptr) outgoing_->detach();
}

Request* CheckedTransfer::pending_part() {
  if (outgoing_ != nullptr && !receiving_) return outgoing_;
  return receiving_ ? static_cast<Request*>(&receive_) : this;
}

// Letting a send go cannot help while its own receive waits too.
bool CheckedTransfer::is_holding() const {
  return outgoing_ != nullptr && outgoing_->held && !outgoing_->cancelling && !receiving_;
}

std::vector<PeerId> CheckedTransfer::awaited() const {
  return {comm_->team().peer(plan_.out->rank)};
}

void CheckedTransfer::loosen(std::optional<Finding> suspicion) {
  Outgoing& send = *std::exchange(outgoing_, nullptr);
  send.owner = nullptr;
  send.suspicion = std::move(suspicion);
  send.detach();
  run();
}

}  // namespace weft::check
