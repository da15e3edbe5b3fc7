#pragma once

#include "core/check/checker.hpp"
#include "core/p2p/request/transfer.hpp"

namespace weft::check {

enum class Mode : std::uint8_t { standard, synchronous, buffered };

// A send or a receive with its type.
struct TypedTransfer : Transfer {
  TypeRef type;
};

// A point-to-point operation under the check: a send, a receive, or both at once.
//
// A standard send that Weft would buffer goes synchronously, from a copy, so that it can be let go.
// The message for a non-blocking receive lands in a copy, so that any change to the program's
// buffer until then is the program's.
class CheckedTransfer final : public Hold, private Task {
 public:
  struct Plan {
    std::optional<TypedTransfer> out{};
    std::optional<TypedTransfer> in{};
    Mode mode = Mode::standard;
    bool replaces = false;  // the receive overwrites what is sent
    bool blocks = false;    // the program cannot touch the buffers meanwhile
    bool persistent = false;
    void (*send_buffered)(Comm&, const Transfer&) = nullptr;
  };

  // It starts at once unless it is persistent. A receive of a matched probe's message has that
  // message and its ticket.
  CheckedTransfer(Checker& checker, Comm& comm, Place place, Plan plan,
                  UnexpectedMessage* message = nullptr,
                  std::optional<Messages::Ticket> ticket = {});
  ~CheckedTransfer() override;

  const Ref<BufferUse>& buffers() const { return buffers_; }

  void cancel() override;
  void detach() override;
  Request* pending_part() override;

  bool is_holding() const override;
  std::vector<PeerId> awaited() const override;
  void loosen(std::optional<Finding> suspicion) override;

 private:
  class Outgoing;

  bool is_told(int rank) const { return rank != proc_null && is_within_job(*comm_); }
  void restart() override;
  void start_send(const TypedTransfer& out);
  void start_receive(const TypedTransfer& in, bool is_sound);
  void end_receive(const TypedTransfer& in);
  void run() override;

  Checker& checker_;
  const Ref<Comm> comm_;
  const Plan plan_;
  const Ref<BufferUse> buffers_;
  Outgoing* outgoing_ = nullptr;  // it destroys itself when it is done
  bool receiving_ = false;
  UnexpectedMessage* probed_;
  std::optional<Messages::Ticket> ticket_;
  std::optional<Copies::Copy> landing_;
  Receive receive_;
};

}  // namespace weft::check
