#include "core/rma/target_queue.hpp"

#include <algorithm>

#include "core/p2p/progress/engine.hpp"
#include "core/rma/single_copy.hpp"

namespace weft::rma {
namespace {

using namespace std::chrono_literals;

// Providers send a longer message by rendezvous, which only pays for long pieces.
constexpr Count longest_tagged_batch = 16 << 10;
constexpr Count longest_tagged_piece = 1 << 20;
// It leaves room for the strides.
constexpr Count longest_inline_operand = 48 << 10;
static_assert(longest_inline_operand + most_strides * sizeof(Stride) + 32 <= longest_batch);
// A longer one gains nothing from company, and alone it is copied less often.
constexpr Count longest_joined_fetch = 16 << 10;

// A batch weighs the memory that it may take on either side until its reply has come.
constexpr Count weight_of_batch = 1024;
constexpr Count most_weight_unconfirmed = 1 << 20;
constexpr Count most_weight = 4 << 20;
// Far more than can be under way, and few enough for any provider to match.
constexpr int reply_tags = 1 << 19;
// The replies to so many fit a link, and so need no later call by the target.
constexpr int most_offers = 4;
// A fence waits for the target anyway, so it gets batches with more runs, for good.
constexpr Count most_runs_copied_before_fence = 32;

// Less than the kernel would take for the batch.
std::chrono::nanoseconds patience_with(const Batch& batch) {
  return std::min<std::chrono::nanoseconds>(
      2us + batch.runs() * 100ns + (batch.size() + batch.bytes_apart()) / 8 * 1ns, 50us);
}

}  // namespace

TargetQueue::Shared::Shared(Origin& owner, Tickets& own_tickets)
    : origin(owner), tickets(own_tickets) {
  for (int index = 0; index < Tickets::counters; ++index) {
    counters[index].next = tickets.first_open(index);
  }
}

TargetQueue::TargetQueue(Shared& shared, int rank, const Target& target)
    : Task(shared.origin.team.engine()),
      shared_(shared),
      rank_(rank),
      control_(target.control),
      neighbour_(target.neighbour),
      tagged_(is_tagged(shared.origin.team, rank)),
      posted_(shared.ledger.of(rank)) {}

Count TargetQueue::piece_size(bool plain, bool has_operand) const {
  if (plain && !copies()) return longest_piece;
  if (tagged_) return longest_tagged_piece;
  return has_operand ? longest_inline_operand : longest_batch;
}

void TargetQueue::add(Order order) {
  Command& command = order.command;
  command.stride_count = static_cast<std::uint16_t>(order.strides.size());
  const Count room = tagged_ ? longest_tagged_batch : longest_batch;
  command.streamed = Count{sizeof(BatchHeader)} + command.size() > room;
  const bool alone =
      command.streamed || command.fetched() > longest_joined_fetch || command.verb == Verb::lock;
  // A batch that has no room for a notice is sent too: the notice would pass a revoked offer.
  const bool is_notice = command.verb == Verb::notice;
  held_notice_ |= is_notice;
  if (held_ && (alone || held_->size() + command.size() > room ||
                held_->header().fetched + command.fetched() > room)) {
    post(false);
  }
  if (!held_) {
    held_.reset(new (shared_.origin.team.blocks()) Posted(shared_.origin, rank_));
    shared_.holding.push_back(*this);
    schedule();
  }
  if (command.fetch && held_->header().fetched == 0) ++fetches_;
  held_->add(order);
  held_notice_ |= is_notice;
  if (alone) post(false);
}

TargetQueue::Counter& TargetQueue::counter() const {
  return shared_.counters[Tickets::counter_for(rank_)];
}

bool TargetQueue::is_away() const {
  return shared_.origin.team.engine().config().oversubscribed() || own_ > 0 ||
         control_->unseen_offers != 0 || (counter().user != nullptr && counter().user != this);
}

// The origin's own work must not pass a batch that was sent, nor be passed by one.
TargetQueue::Way TargetQueue::choose_way(const Batch& batch) const {
  if (!copies() || is_unconfirmed() || held_notice_ || !batch.has_accesses()) return Way::sent;
  if (shared_.origin.epoch == Epoch::fence && batch.runs() > most_runs_copied_before_fence &&
      offered_ + own_ == 0) {
    return Way::sent;
  }
  return is_away() ? Way::own : Way::offered;
}

void TargetQueue::post(bool confirm) {
  if (!held_ && !(confirm && is_unconfirmed())) return;
  std::unique_ptr<Posted> batch(
      held_ ? held_.release() : new (shared_.origin.team.blocks()) Posted(shared_.origin, rank_));
  held_hook.unlink();
  batch->way = choose_way(*batch);
  held_notice_ = false;
  const Count weight =
      weight_of_batch + batch->size() + std::min(batch->bytes_apart(), longest_tagged_piece);

  if (batch->way == Way::sent && !batch->needs_reply()) {
    if (batch->has_accesses() && !is_unconfirmed()) shared_.unconfirmed.push_back(*this);
    if (!is_unconfirmed() || (!confirm && unconfirmed_weight_ < most_weight_unconfirmed)) {
      unconfirmed_weight_ += is_unconfirmed() ? weight : 0;
      return batch->send_unanswered();
    }
  }
  unconfirmed_hook.unlink();
  batch->weight = weight + std::exchange(unconfirmed_weight_, 0);
  shared_.weight += batch->weight;
  Posted& posted = *batch.release();
  shared_.ledger.add(posted_, posted);

  if (posted.way == Way::own) {
    ++own_;
    return end_batches();
  }
  send(posted);
  if (posted.way == Way::sent) return;
  ++offered_;
  counter().user = this;
  const Clock::time_point now = Clock::now();
  deadline_ = std::max(deadline_.value_or(now), now) + patience_with(posted);
  schedule();
}

void TargetQueue::send(Posted& posted) {
  replies_ = (replies_ + 1) % reply_tags;
  posted.send(first_reply_tag + 2 * replies_,
              posted.way == Way::offered ? std::optional(counter().next++) : std::nullopt, *this);
}

void TargetQueue::pace() {
  wait_until(shared_.origin.team.engine(),
             [&] { return shared_.weight <= most_weight && offered_ + own_ < most_offers; });
}

void TargetQueue::run() {
  post(false);
  end_batches();
  if (deadline_ && Clock::now() > *deadline_) revoke_offers();
  if (deadline_) schedule();
}

// No ticket is open any more.
void TargetQueue::close_offers() {
  if (std::exchange(deadline_, std::nullopt)) counter().user = nullptr;
}

void TargetQueue::revoke_offers() {
  int revoked = shared_.tickets.revoke(Tickets::counter_for(rank_), counter().next);
  control_->unseen_offers += revoked;
  close_offers();
  for (auto next = posted_.rbegin(); revoked > 0 && next != posted_.rend(); ++next) {
    auto& posted = static_cast<Posted&>(*next);
    if (posted.way != Way::offered) continue;
    posted.withdraw();
    posted.way = Way::own;
    --offered_;
    ++own_;
    --revoked;
  }
  end_batches();
}

void TargetQueue::end_batches() {
  while (!posted_.empty()) {
    auto& oldest = static_cast<Posted&>(posted_.front());
    if (!(oldest.way == Way::own ? carry_out(oldest) : oldest.done())) return;
    const std::unique_ptr<Posted> ended(&oldest);
    if (oldest.way == Way::own) --own_;
    if (oldest.way == Way::offered && --offered_ == 0) close_offers();
    if (oldest.header().fetched > 0) --fetches_;
    shared_.weight -= oldest.weight;
    oldest.end();
  }
}

// If the kernel refuses, the rest of the batch is sent. So are all behind it, which were to be the
// origin's own too.
bool TargetQueue::carry_out(Posted& posted) try {
  const int count = posted.header().commands;
  int done = SingleCopy(*neighbour_, control_->latch, shared_.origin.team)
                 .carry_out(posted.commands(), count, posted.reply_room());
  if (done == count) return true;
  neighbour_ = nullptr;
  own_ = 0;
  for (Pending& each : posted_) {
    auto& batch = static_cast<Posted&>(each);
    batch.end_first(std::exchange(done, 0));
    batch.way = Way::sent;
    send(batch);
  }
  return false;
} catch (const Error& cause) {
  posted.fail(cause);
  return true;
}

void TargetQueue::stop_copying() {
  wait_until(shared_.origin.team.engine(), [&] { return offered_ + own_ == 0; });
  neighbour_ = nullptr;
}

bool TargetQueue::copy(bool outward, std::byte* here, Stride there) {
  if (SingleCopy(*neighbour_, control_->latch, shared_.origin.team).copy(outward, here, there)) {
    return true;
  }
  stop_copying();
  return false;
}

const Regions* TargetQueue::regions() {
  if (!copies()) return nullptr;
  if (regions_.catch_up(*control_, *neighbour_, shared_.origin.team)) return &regions_.get();
  stop_copying();
  return nullptr;
}

}  // namespace weft::rma
