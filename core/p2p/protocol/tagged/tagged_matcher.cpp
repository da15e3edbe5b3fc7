#include "core/p2p/protocol/tagged/tagged_matcher.hpp"

#include <boost/container/static_vector.hpp>

#include "core/p2p/progress/engine.hpp"
#include "core/p2p/protocol/tagged/receive_operations.hpp"
#include "core/p2p/protocol/tagged/tagged_protocol.hpp"

namespace weft {
namespace {

// A review leaves the receives behind so many in the matcher, where they are matched all the same.
constexpr std::size_t longest_review = 32;
// Each window has a lane that is never done with claims, so a poll reviews only so many.
constexpr std::size_t reviews_in_a_poll = 4;
// A provider that matches in software walks its list of receives for each message.
constexpr int most_posted_in_software = 1024;
// A claimed message up to this size is fetched at once, which frees the transport's buffer.
constexpr Count longest_early_fetch = 4096;
// A buffer with gaps is staged. A larger one waits for a claim, which gives the size needed.
constexpr Count largest_blind_staging = 16 << 20;
// A quick look gives way after so many claims, since a busy sender may have no end of them.
constexpr int claims_in_quick_look = 256;

bool compete(const Status& one, const Status& other) {
  return (one.source == other.source || one.source == any_source || other.source == any_source) &&
         (one.tag == other.tag || one.tag == any_tag || other.tag == any_tag);
}

}  // namespace

TaggedMatcher::TaggedMatcher(TaggedProtocol& offload) : offload_(offload) {}
TaggedMatcher::~TaggedMatcher() = default;

void TaggedMatcher::start(const Team& team, Receive& receive) {
  Matcher& matcher = team.matcher();
  const int source = receive.status_.source;
  if (UnexpectedMessage* message = matcher.find_message(source, receive.status_.tag)) {
    matcher.remove(*message);
    return message->hand_to(receive);
  }
  if (source != any_source) {
    if (!offload_.carries(team.peer(source))) return matcher.post(receive);
    if (const auto& loss = offload_.peer(team.peer(source)).loss) {
      return receive.end_transfer(loss.get());
    }
    if (!claiming_.contains(team.address()) && post(team.address(), team.peer(source), receive))
      return;
  }
  recall();
  matcher.post(receive);
  const auto lane = claiming_.insert(team.address()).first;
  if (source == any_source) {
    // A message that the transport already holds must not lose to a later one from shared memory.
    sweep(PollDepth::quick);
  } else if (!review(*lane)) {
    claiming_.erase(lane);
  }
}

bool TaggedMatcher::post(ContextId address, PeerId source, Receive& receive) {
  const TaggedLimits& limits = offload_.limits();
  // The rest of the transport's queue is for fetches, streams and notices.
  if (posted_ >= limits.receives / 2 ||
      (limits.unexpected != 0 && posted_ >= most_posted_in_software) ||
      !offload_.layout().tells_apart(receive.status_.tag) ||
      (receive.into.layout != nullptr && receive.into.bytes > largest_blind_staging) ||
      (limits.matches_lazily && wants_claims())) {
    return false;
  }
  auto posting = std::make_unique<Posting>(*this, address, offload_.peer(source), receive);
  if (!posting->begin()) return false;
  ++posted_;
  receive.posting_ = posting.get();
  postings_.push_back(*posting.release());
  return true;
}

// Moves to the transport the receives that no longer have to wait. Returns whether the lane still
// needs claims.
bool TaggedMatcher::review(ContextId address) {
  const Context* context = offload_.engine().contexts().context_at(address);
  if (context == nullptr) return false;
  Matcher* matcher = &context->matcher(lane_of(address));
  if (matcher->indexed_receives_ > 0 || matcher->closed()) return true;

  const PeerList* peers = context->partners(lane_of(address));
  boost::container::static_vector<Status, longest_review> held;
  std::size_t left = 0;
  for (auto next = matcher->posted_.begin(); next != matcher->posted_.end();) {
    if (left == longest_review) return true;
    auto& receive = static_cast<Receive&>(*next++);
    const Status& pattern = receive.status_;
    const auto rival = [&](const Status& older) { return compete(older, pattern); };
    if (pattern.source != any_source && !offload_.carries((*peers)[pattern.source])) {
      ++left;
    } else if (pattern.source != any_source && std::ranges::none_of(held, rival) &&
               post(address, (*peers)[pattern.source], receive)) {
      matcher->withdraw(receive);
    } else {
      held.push_back(pattern);
      ++left;
    }
  }
  return !held.empty();
}

// A lane that goes unreviewed only keeps its messages coming through claims.
void TaggedMatcher::review_some() {
  if (std::exchange(reviewed_at_, Request::completions()) != Request::completions()) {
    reviews_due_ = claiming_.size();
  }
  for (std::size_t turn = 0; turn < reviews_in_a_poll && reviews_due_ > 0 && !claiming_.empty();
       ++turn, --reviews_due_) {
    auto lane = claiming_.upper_bound(last_reviewed_);
    if (lane == claiming_.end()) lane = claiming_.begin();
    last_reviewed_ = *lane;
    if (!review(*lane)) claiming_.erase(lane);
  }
}

// A transport that matches lazily must hold no receive while messages are claimed from it.
void TaggedMatcher::recall() {
  if (!offload_.limits().matches_lazily || postings_.empty()) return;
  TaggedTransport& transport = offload_.transport();
  for (ReceiveOperation& each : postings_) {
    auto& posting = static_cast<Posting&>(each);
    if (posting.state_ != Posting::State::posted) continue;
    posting.state_ = Posting::State::recalling;
    transport.cancel(posting);
  }
  while (transport.poll()) {
  }
  for (auto next = postings_.begin(); next != postings_.end();) {
    auto& posting = static_cast<Posting&>(*next++);
    if (posting.state_ != Posting::State::recalled) continue;  // It has met its message.
    offload_.engine().contexts().find(posting.address_)->post(posting.receive_);
    claiming_.insert(posting.address_);
    delete &posting;
  }
}

bool TaggedMatcher::sweep(PollDepth depth) {
  recall();
  for (int claims = 0; depth == PollDepth::thorough || claims < claims_in_quick_look; ++claims) {
    if (!next_claim_) next_claim_ = std::make_unique<Claim>(*this);
    const auto found = offload_.transport().claim(offload_.layout().every_message(), *next_claim_);
    if (!found) {
      untidy_ = false;
      return claims > 0;
    }
    ++offload_.counters().claimed;
    next_claim_->note(*found);
    if (sort(*next_claim_.release()) && depth == PollDepth::quick && !untidy_) break;
  }
  return true;
}

// Returns whether a receive took the message.
bool TaggedMatcher::sort(Claim& claim) {
  const TaggedEnvelope& envelope = claim.envelope_;
  Engine& engine = offload_.engine();
  const Context* context = engine.contexts().context_at(envelope.context);
  if (context == nullptr) {
    claim.drop();
    return false;
  }
  const Lane lane = lane_of(envelope.context);
  Matcher& matcher = context->matcher(lane);
  // A context that has no members yet has no receives either.
  const PeerList* partners = context->partners(lane);
  const int source = partners != nullptr ? partners->rank_of(envelope.sender) : undefined;
  const Count length = claim.message_.length;
  if (Receive* receive = matcher.take_receive(source, envelope.tag)) {
    receive->note_envelope(source, envelope.tag, length);
    claim.hand_to(*receive);
    return true;
  }
  if (matcher.closed()) {
    claim.drop();
    return false;
  }
  auto* message =
      new UnexpectedMessage(claim, engine.endpoint(envelope.sender), source, envelope.tag, length);
  message->offer_ = static_cast<Index>(claim.message_.number);
  message->sender_waits_ = envelope.kind != MessageKind::eager;
  matcher.add(*message);
  if (claim.state_ == Claim::State::held && length <= longest_early_fetch) {
    claim.fetch(claim.staging_.resize(length));
  }
  return false;
}

void TaggedMatcher::take(TaggedEndpoint& peer, const TaggedEnvelope& envelope,
                         const Announcement& message, Receive& receive) {
  offload_.consumed(peer, envelope);
  offload_.counters().traffic.received.add(message.length);
  if (!envelope.awaits_answer()) return;
  Notice answer{.kind = Notice::Kind::taken,
                .number = static_cast<Index>(message.number),
                .bytes = receive.status_.bytes};
  const bool announced = envelope.kind == MessageKind::announced;
  if (announced) ++offload_.counters().announced;
  if (announced && peer.loss) return receive.end_transfer(peer.loss.get());
  if (announced && answer.bytes > 0) {
    answer.stream = streams_.next();
    begin(*new Stream(*this, peer, receive));
  }
  offload_.outbox().notify(peer, answer, true);
  if (announced && answer.bytes == 0) receive.complete();
}

bool TaggedMatcher::take_back(const TaggedEndpoint& from, const Notice& notice) {
  Matcher* matcher = offload_.engine().contexts().find(notice.context);
  UnexpectedMessage* message =
      matcher != nullptr ? matcher->find_offer(from.id, notice.number) : nullptr;
  // Another tag shows an older message with that number, which the transport had buffered.
  if (message == nullptr || message->tag_ != notice.tag) return false;
  matcher->remove(*message);
  message->drop();
  return true;
}

std::size_t TaggedMatcher::posted_count(ContextId address) const {
  std::size_t count = 0;
  for (const ReceiveOperation& each : postings_) {
    if (static_cast<const Posting&>(each).address_ == address) ++count;
  }
  return count;
}

void TaggedMatcher::begin(ReceiveOperation& intake) {
  if (!refused_.empty() || !intake.begin()) refused_.push_back(intake);
}

bool TaggedMatcher::poll(PollDepth depth) {
  bool moved = false;
  for (; !refused_.empty() && refused_.front().begin(); moved = true) refused_.pop_front();
  if (!claiming_.empty()) review_some();
  if (wants_claims() && sweep(depth)) {
    offload_.transport().poll();  // for the fetches
    moved = true;
  }
  return moved;
}

void TaggedMatcher::lose(const TaggedEndpoint& peer) {
  for (ReceiveOperation& each : postings_) {
    auto& posting = static_cast<Posting&>(each);
    if (&posting.peer_ == &peer && posting.state_ == Posting::State::posted) {
      offload_.transport().cancel(posting);
    }
  }
  for (Index number = 0; number < streams_.bound(); ++number) {
    if (Stream* stream = streams_.find(number)) stream->give_up_on(peer);
  }
}

void TaggedMatcher::close(ContextId address) {
  for (ReceiveOperation& each : postings_) {
    auto& posting = static_cast<Posting&>(each);
    if (posting.address_ != address || posting.state_ != Posting::State::posted) continue;
    posting.state_ = Posting::State::cancelling;
    offload_.transport().cancel(posting);
  }
  claiming_.insert(address);
}

Urgency TaggedMatcher::urgency() const {
  if (bulk_ > 0) return Urgency::bulk;
  if (!refused_.empty()) return Urgency::retries;
  return wants_claims() ? Urgency::claims : Urgency::arrivals;
}

}  // namespace weft
