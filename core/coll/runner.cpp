#include "core/coll/runner.hpp"

#include "datatypes/long_copy.hpp"

namespace weft::coll {
namespace {

constexpr Data nothing;

// A collective's tags mean nothing to the program.
[[gnu::cold]] Error failure_of(const Request& transfer) {
  if (transfer.error()->error_class() != ErrorClass::truncate) return *transfer.error();
  return {ErrorClass::truncate,
          text("rank {} sent more than the {} bytes that this rank expects: the ranks' calls or "
               "counts differ",
               transfer.status().source, transfer.status().bytes)};
}

}  // namespace

Error short_message(const Status& status, Count room) {
  return {
      ErrorClass::not_same,
      text("rank {} sent {} bytes where this rank expects {}: the ranks' calls or counts differ, "
           "or the operation has failed on that rank",
           status.source, status.bytes, room)};
}

void Runner::send(Side side, int to, const Data& data) try {
  const auto& [team, tag] = routes_[static_cast<std::size_t>(side)];
  // After a death this rank's data may be spoilt. The others hear of the death for themselves.
  if (team->context().has_closure() && closure() != nullptr) [[unlikely]]
    return;
  const Data& sent = spoilt() ? nothing : data;
  if (!try_send(*team, to, tag, sent)) sends_.start(arena(), follower_, *team, to, tag, sent);
} catch (const Error& error) {
  note(error);
}

void Runner::receive(Side side, int from, const Data& data) {
  if (follower_ == nullptr && data.layout == nullptr && data.bytes <= longest_immediate_receive &&
      deferred_count_ < std::ssize(deferred_) && receives_.oldest() == nullptr) [[likely]] {
    deferred_[deferred_count_++] = {side, static_cast<std::uint16_t>(data.bytes), from, data.base};
    return;
  }
  post_after_deferred(side, from, data);
}

[[gnu::noinline]] void Runner::post_after_deferred(Side side, int from, const Data& data,
                                                   Fold* fold) {
  post_deferred(0);
  post(side, from, data, fold);
}

void Runner::post_deferred(int first) {
  for (const int end = std::exchange(deferred_count_, 0); first < end; ++first) {
    const auto& [side, bytes, from, base] = deferred_[first];
    post(side, from, raw_bytes(base, bytes));
  }
}

void Runner::post(Side side, int from, const Data& data, Fold* fold) try {
  const auto& [team, tag] = routes_[static_cast<std::size_t>(side)];
  receives_.start(arena(), follower_, *team, from, tag, data, fold);
} catch (const Error& error) {
  note(error);
}

void Runner::copy(const Data& from, const Data& to) try {
  const Count bytes = std::min(from.bytes, to.bytes);
  if (bytes > longest_in_own_cache && from.layout == nullptr && to.layout == nullptr &&
      from.base != to.base) {
    long_copy(to.base, from.base, static_cast<std::size_t>(bytes), stores_for(bytes));
  } else {
    weft::copy(from, to, bytes);
  }
  if (from.bytes > to.bytes) {
    fail(ErrorClass::truncate, "this rank gives itself {} bytes, but has room for {}", from.bytes,
         to.bytes);
  }
} catch (const Error& error) {
  note(error);
}

void Runner::reduce(const Reduction& how, const void* left, const void* right, void* out,
                    Count count) {
  if (count > 0) how.op->apply(left, right, out, count, *how.datatype);
}

[[gnu::always_inline]] inline void Runner::check_length(const Status& status, Count room) {
  if (status.bytes < room && exact() && !error_) [[unlikely]]
    note(short_message(status, room));
}

void Runner::end_round() {
  int taken = 0;
  for (Status got; taken < deferred_count_ && sends_.oldest() == nullptr; ++taken) {
    const auto& [side, bytes, from, base] = deferred_[taken];
    const auto& [team, tag] = routes_[static_cast<std::size_t>(side)];
    if (!try_receive(*team, from, tag, raw_bytes(base, bytes), got)) break;
    check_length(got, bytes);
  }
  if (taken < deferred_count_) post_deferred(taken);
  deferred_count_ = 0;
  if (sends_.oldest() != nullptr || receives_.oldest() != nullptr) wait_for_transfers();
}

void Runner::reduce_round(Side side, int from, const Arrival& arrival) {
  const Data operand = arrival.operand();
  if (operand.bytes <= longest_immediate_receive || !arrival.how.is_plain()) {
    return Executor::reduce_round(side, from, arrival);
  }
  post_after_deferred(side, from, operand, &fold_.emplace(arrival));
  end_round();
  finish(fold_->rest());
}

[[gnu::noinline]] void Runner::wait_for_transfers() {
  while (const Request* transfer = unfinished()) block_until_done(engine(), *transfer);
}

template <class Transfer>
[[gnu::always_inline]] inline Request* Runner::unfinished_of(Transfers<Transfer>& transfers) {
  while (Transfer* transfer = transfers.oldest()) {
    if (!transfer->done()) return transfer;
    if (transfer->error() != nullptr) note_transfer_error(failure_of(*transfer));
    check_length(*transfer);
    transfers.retire();
  }
  return nullptr;
}

Request* Runner::unfinished() {
  Request* receive = unfinished_of(receives_);
  return receive != nullptr ? receive : unfinished_of(sends_);
}

const Error* Runner::closure() const {
  const Team& team = *routes_.front().team;
  return team.context().closure(team.lane());
}

void Runner::note_transfer_error(const Error& error) {
  note(error);
  routes_.front().team->context().close_if_failure(error);
}

void Runner::note_closure() {
  if (const Error* cause = closure()) error_ = std::make_unique<Error>(*cause);
}

void Runner::withdraw() noexcept {
  while (Request* transfer = unfinished()) {
    transfer->cancel();
    wait(engine(), *transfer);
  }
}

}  // namespace weft::coll
