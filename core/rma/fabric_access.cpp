#include "core/rma/fabric_access.hpp"

#include <algorithm>

#include "core/p2p/progress/engine.hpp"
#include "core/transport/tagged_transport.hpp"

namespace weft::rma {
namespace {

// They share the provider's queues with messages.
constexpr int most_transfers = 256;

}  // namespace

// It owns itself once the fabric has it.
class FabricAccess::Transfer final : public OperationContext,
                                     public RmaTransfer,
                                     public Pending,
                                     public Pooled {
 public:
  Transfer(const Team& team, int to, Count length, Completion* completion)
      : RmaTransfer(team.peer(to), length), rank(to), completion_(completion) {}

  void begin(FabricAccess& owner, Ledger& ledger) {
    owner_ = &owner;
    ledger.add(ledger.of(rank), *this);
    ++owner.under_way_;
    owner.fabric_.under_way.push_back(*this);
    if (completion_ != nullptr) completion_->hold();
  }

  void end(const Error* cause) override {
    if (owner_ == nullptr) return;
    target_hook.unlink();
    window_hook.unlink();
    fabric_hook.unlink();
    --owner_->under_way_;
    std::exchange(owner_, nullptr)->origin_.end(completion_, cause);
  }

  void finish(const Outcome& outcome) override {
    const std::unique_ptr<Transfer> self(this);
    if (outcome.kind == Outcome::Kind::done) return end(nullptr);
    if (owner_ == nullptr) return;
    const Error cause(owner_->origin_.team.engine().config().class_of_death(),
                      text("the fabric cannot reach rank {}'s window: {}", rank, outcome.cause));
    end(&cause);
  }

  const int rank;
  std::unique_ptr<Registration> registration;

 private:
  FabricAccess* owner_ = nullptr;
  Completion* completion_;
};

bool FabricAccess::is_busy_with(int rank) {
  return lending_.watch(rank)() != nullptr || delivering_.watch(rank)() != nullptr;
}

Count FabricAccess::transfer(bool outward, int rank, Count offset, std::span<std::byte> buffer,
                             Completion* completion) {
  const Team& team = origin_.team;
  if (under_way_ >= most_transfers) settle(std::nullopt, false);
  buffer = buffer.first(std::min(buffer.size(), static_cast<std::size_t>(limits().largest)));
  const bool copied = outward && std::ssize(buffer) <= limits().copied;
  std::unique_ptr<Transfer> transfer(
      new (team.blocks()) Transfer(team, rank, std::ssize(buffer), copied ? nullptr : completion));
  if (limits().registers_buffers && !copied) {
    transfer->registration = fabric_.register_memory(buffer, FabricMemory::Use::buffer);
    if (!transfer->registration) return 0;
  }

  const RmaOperation operation{team.peer(rank), *keys_[rank], offset, buffer,
                               transfer->registration.get()};
  const auto attempt = [&] {
    if (const Error* loss = team.context().obstacle(team.lane(), rank)) throw Error(*loss);
    return outward ? fabric_.write(operation, *transfer) : fabric_.read(operation, *transfer);
  };
  if (!attempt()) keep_trying(team.engine(), attempt);
  transfer.release()->begin(*this, copied ? delivering_ : lending_);
  return std::ssize(buffer);
}

bool FabricAccess::settle(std::optional<int> rank, bool local) {
  const bool waited = wait_for(lending_, rank);
  return (!local && wait_for(delivering_, rank)) || waited;
}

bool FabricAccess::wait_for(Ledger& ledger, std::optional<int> rank) {
  const Team& team = origin_.team;
  const auto oldest = ledger.watch(rank);
  const auto loss = [&] {
    return team.context().obstacle(team.lane(), static_cast<Transfer*>(oldest())->rank);
  };
  if (oldest() == nullptr) return false;
  for (;;) {
    // The fabric ends a transfer with no message from its target.
    wait_until(
        team.engine(), [&] { return oldest() == nullptr || loss() != nullptr; }, may_end_unaided);
    if (oldest() == nullptr) return true;
    static_cast<Transfer*>(oldest())->end(loss());
  }
}

}  // namespace weft::rma
