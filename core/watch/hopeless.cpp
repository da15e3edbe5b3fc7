#include "core/watch/hopeless.hpp"

#include <algorithm>

#include "core/p2p/progress/engine.hpp"
#include "core/runtime/job.hpp"
#include "core/watch/finishers.hpp"
#include "core/watch/pending.hpp"

namespace weft {
namespace {

// An inquiry makes a connection, so a wait for any of many asks one sender first, and more only as
// those turn out to have finished.
constexpr std::size_t inquiries_per_finisher = 4;

// Returns false if something other than a rank of this job could match the receive.
bool add_senders(const Engine& engine, const Pending& pending, bool alone,
                 std::vector<PeerId>& senders) {
  const Job& job = *engine.config().job;
  // The other lanes are served by a rank that is in Finalize too.
  if (pending.is_send || (pending.lane != Lane::user && !is_collective(pending.lane))) return false;
  const std::size_t before = senders.size();
  for (const PeerId peer : pending.peers()) {
    if (job.is_external(peer) || (peer == job.self() && !alone)) return false;
    if (peer != job.self() && engine.loss_of(peer) == nullptr) senders.push_back(peer);
  }
  return senders.size() > before;
}

bool have_all_finished(Finishers& finishers, const std::vector<PeerId>& senders) {
  std::vector<PeerId> unasked;
  for (const PeerId peer : senders) {
    const Finishers::State* state = finishers.find(peer);
    if (state == nullptr) {
      unasked.push_back(peer);
    } else if (*state == Finishers::State::asked) {
      return false;
    }
  }
  const std::size_t finished = senders.size() - unasked.size();
  unasked.resize(std::min(unasked.size(), 1 + (finished * inquiries_per_finisher)));
  for (const PeerId peer : unasked) finishers.ask(peer);
  return unasked.empty();
}

// "rank 1", and the job's number for it if that differs.
std::string describe_rank(const Context& context, Lane lane, int rank) {
  if (rank == any_source) return "any rank";
  const PeerId peer = (*context.partners(lane))[rank];
  return peer == static_cast<PeerId>(rank) ? text("rank {}", rank)
                                           : text("rank {} ({} of the job)", rank, peer);
}

// The stray message that differs from what is awaited in the fewest ways.
std::string near_miss(Engine& engine, const Pending& pending) {
  constexpr std::size_t looked_at = 1000;
  const Status& wanted = pending.envelope;
  const auto differences = [&](const Stray& stray) {
    const PeerId sender = (*stray.context->partners(Lane::user))[stray.envelope.source];
    return std::ranges::count(
        std::array{stray.context.get() == pending.context,
                   wanted.source == any_source || pending.partners()[wanted.source] == sender,
                   wanted.tag == any_tag || wanted.tag == stray.envelope.tag},
        false);
  };
  const std::vector<Stray> strays = find_strays(engine, looked_at);
  if (strays.empty()) return "";
  const Stray& nearest = *std::ranges::min_element(strays, {}, differences);
  return "; what did arrive is " +
         describe(nearest, describe_rank(*nearest.context, Lane::user, nearest.envelope.source));
}

}  // namespace

void end_if_hopeless(Engine& engine, Finishers& finishers, const Needs& needs, bool alone) {
  // Another thread can cancel a request that has a handle, though no collective's.
  const bool may_be_cancelled = !alone && std::ranges::any_of(needs.requests, [](auto* request) {
    return request->index() != Request::finished_index;
  });
  std::vector<Pending> all;
  std::vector<PeerId> senders;
  for (const std::optional<Pending>& pending : pending_of(engine, needs)) {
    if (!pending || !add_senders(engine, *pending, alone, senders)) return;
    if (may_be_cancelled && pending->lane == Lane::user) return;
    all.push_back(*pending);
  }
  std::ranges::sort(senders);
  senders.erase(std::ranges::unique(senders).begin(), senders.end());
  if (senders.empty() || !have_all_finished(finishers, senders)) return;

  engine.stir();
  if (engine.claim_all()) return;  // One of those may fit.
  const Pending& first = all.front();
  const std::string sender = describe_rank(*first.context, first.lane, first.envelope.source);
  first.fail({ErrorClass::other,
              text("it would wait for ever for {}, since {} called MPI_Finalize{}",
                   describe(first, sender),
                   first.envelope.source == any_source ? "all other ranks have" : "that rank has",
                   first.lane == Lane::user ? near_miss(engine, first) : "")});
}

}  // namespace weft
