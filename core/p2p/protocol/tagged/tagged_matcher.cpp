#include "core/p2p/protocol/tagged/tagged_matcher.hpp"

#include <boost/container/static_vector.hpp>

namespace weft::tagged {
namespace {

// A review leaves the receives behind so many in the matcher, where they are matched all the same.
constexpr std::size_t longest_review = 32;
// Each window has a lane that is never done with claims, so a poll reviews only so many. One in
// which nothing moves seldom does.
constexpr std::size_t reviews_in_a_poll = 4;
constexpr unsigned idle_polls_per_review = 16;
// A provider walks its list of receives for each message.
constexpr int most_posted = 1024;
// A quick poll gives way after so many claims, since a busy sender may have no end of them.
constexpr int claims_in_quick_poll = 256;

bool compete(Pattern one, Pattern other) {
  return (one.source == other.source || one.source == any_source || other.source == any_source) &&
         (one.tag == other.tag || one.tag == any_tag || other.tag == any_tag);
}

}  // namespace

void TaggedMatcher::post(Matcher& lane, PostedReceive& receive) {
  const bool named = receive.pattern.source != any_source;
  if (named && !claiming_.contains(lane.address) && post_to_transport(lane.address, receive))
    return;
  recall();
  lane.post(receive);
  const auto place = claiming_.insert(lane.address).first;
  if (!named) {
    // A message that the transport already holds must not lose to a later one from elsewhere.
    claim(PollDepth::quick);
  } else if (!review(lane.address)) {
    claiming_.erase(place);
  }
}

bool TaggedMatcher::post_to_transport(ContextId address, PostedReceive& receive) {
  const PeerList& peers =
      *fabric_.endpoints.contexts.context_at(address)->partners(lane_of(address));
  TaggedEndpoint& from = fabric_.endpoint(peers[receive.pattern.source]);
  // The rest of the transport's queue is for fetches, streams and notices.
  if (queue_.posted >= std::min(fabric_.limits.receives / 2, most_posted) || from.loss != nullptr ||
      !fabric_.layout.tells_apart(receive.pattern.tag) ||
      (fabric_.limits.matches_lazily && wants_claims())) {
    return false;
  }
  std::unique_ptr<Posting> posting(
      new (fabric_.blocks) Posting(queue_, address, from, static_cast<Receive&>(receive)));
  if (!posting->begin()) return false;
  receive.delegate = posting.get();
  postings_.push_back(*posting.release());
  return true;
}

// Moves to the transport the receives that no longer have to wait. Returns whether the lane still
// needs claims.
bool TaggedMatcher::review(ContextId address) {
  const Context* context = fabric_.endpoints.contexts.context_at(address);
  if (context == nullptr) return false;
  Matcher& lane = context->matcher(lane_of(address));
  ReceiveTargets* posted = lane.posted_in_order();
  if (posted == nullptr || lane.closed()) return true;

  const PeerList& peers = *context->partners(lane_of(address));
  boost::container::static_vector<Pattern, longest_review> held;
  std::size_t left = 0;
  for (auto next = posted->begin(); next != posted->end();) {
    if (left == longest_review) return true;
    auto& receive = static_cast<PostedReceive&>(*next++);
    const Pattern pattern = receive.pattern;
    const auto rival = [&](Pattern older) { return compete(older, pattern); };
    if (pattern.source != any_source && !matches_for(peers[pattern.source])) {
      ++left;
    } else if (pattern.source != any_source && std::ranges::none_of(held, rival) &&
               post_to_transport(address, receive)) {
      lane.withdraw(receive);
    } else {
      held.push_back(pattern);
      ++left;
    }
  }
  return !held.empty();
}

// A lane that goes unreviewed only keeps its messages coming through claims.
void TaggedMatcher::review_some() {
  for (auto due = std::min(claiming_.size(), reviews_in_a_poll); due > 0; --due) {
    auto lane = claiming_.upper_bound(last_reviewed_);
    if (lane == claiming_.end()) lane = claiming_.begin();
    last_reviewed_ = *lane;
    if (!review(*lane)) claiming_.erase(lane);
  }
}

// A transport that matches lazily must hold no receive while messages are claimed from it.
void TaggedMatcher::recall() {
  if (!fabric_.limits.matches_lazily || postings_.empty()) return;
  for (ReceiveOperation& posting : postings_) static_cast<Posting&>(posting).recall();
  while (fabric_.transport->poll()) {
  }
  for (auto next = postings_.begin(); next != postings_.end();) {
    auto& posting = static_cast<Posting&>(*next++);
    if (!posting.is_recalled()) continue;  // It has met its message.
    fabric_.endpoints.contexts.find(posting.address())->post(posting.receive());
    claiming_.insert(posting.address());
    delete &posting;
  }
}

bool TaggedMatcher::claim(PollDepth depth) {
  recall();
  for (int claims = 0; depth == PollDepth::thorough || claims < claims_in_quick_poll; ++claims) {
    if (!next_claim_) next_claim_.reset(new (fabric_.blocks) Claim(queue_));
    const auto found = fabric_.transport->claim(fabric_.layout.every_message(), *next_claim_);
    if (!found) {
      fabric_.claims_due = false;
      return claims > 0;
    }
    const ContextId address = next_claim_->note(*found);
    const bool taken = match(*next_claim_.release(), address);
    if (taken && depth == PollDepth::quick && !fabric_.claims_due) break;
  }
  return true;
}

// Returns whether a receive took the message.
bool TaggedMatcher::match(Claim& claim, ContextId address) const {
  const Context* context = fabric_.endpoints.contexts.context_at(address);
  Matcher* lane = context != nullptr ? &context->matcher(lane_of(address)) : nullptr;
  // A context that has no members yet has no receives either.
  const PeerList* partners = context != nullptr ? context->partners(lane_of(address)) : nullptr;
  claim.source = partners != nullptr ? partners->rank_of(claim.sender) : undefined;
  if (PostedReceive* receive = lane ? lane->take_receive(claim.source, claim.tag) : nullptr) {
    claim.hand_to(static_cast<Receive&>(*receive));
    return true;
  }
  claim.fetch_if_short();
  fabric_.endpoints.keep(lane, claim);
  return false;
}

bool TaggedMatcher::take_back(const TaggedEndpoint& from, const Notice& notice) const {
  Matcher* lane = fabric_.endpoints.contexts.find(notice.context);
  UnexpectedMessage* message = lane ? lane->find_numbered(from.peer, notice.number) : nullptr;
  // Another tag shows an older message with that number, which the transport had buffered.
  if (message == nullptr || message->tag != notice.tag) return false;
  lane->remove(*message);
  message->drop();
  return true;
}

std::size_t TaggedMatcher::posted_count(ContextId address) const {
  return std::ranges::count(postings_, address, [](const ReceiveOperation& posting) {
    return static_cast<const Posting&>(posting).address();
  });
}

bool TaggedMatcher::poll(PollDepth depth, bool moved) {
  ReceiveOperations& refused = queue_.refused;
  for (; !refused.empty() && refused.front().begin(); moved = true) refused.pop_front();
  if (wants_claims() && claim(depth)) {
    fabric_.transport->poll();  // for the fetches
    moved = true;
  }
  if (!claiming_.empty() && (moved || ++polls_ % idle_polls_per_review == 0)) review_some();
  return moved;
}

void TaggedMatcher::close(ContextId address) {
  claiming_.insert(address);
  has_closed_lane_ = true;
}

void TaggedMatcher::note_losses() {
  for (ReceiveOperation& each : postings_) {
    auto& posting = static_cast<Posting&>(each);
    const Context& context = *fabric_.endpoints.contexts.context_at(posting.address());
    const Lane lane = lane_of(posting.address());
    if (!context.matcher(lane).troubled()) continue;
    if (const Error* cause = context.obstacle(lane, posting.receive().pattern.source)) {
      posting.begin_withdrawal(cause);
    }
  }
  // A peer that has freed such a communicator already no longer looks for its messages.
  if (!std::exchange(has_closed_lane_, false) || queue_.sender.counts().messages == 0) return;
  for (TaggedEndpoint* peer : fabric_.peers) queue_.sender.disown(*peer);
}

void TaggedMatcher::abandon_lost() {
  for (auto next = postings_.begin(); next != postings_.end();)
    static_cast<Posting&>(*next++).abandon_if_lost();
}

Urgency TaggedMatcher::urgency() const {
  if (queue_.bulk > 0) return Urgency::bulk;
  if (!queue_.refused.empty()) return Urgency::retries;
  return wants_claims() ? Urgency::claims : Urgency::arrivals;
}

}  // namespace weft::tagged
