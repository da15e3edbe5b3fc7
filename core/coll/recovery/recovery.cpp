#include "core/coll/recovery/recovery.hpp"

#include <algorithm>
#include <deque>
#include <iterator>
#include <utility>

#include "core/base/words.hpp"
#include "core/coll/recovery/agreement.hpp"
#include "core/coll/recovery/revocation.hpp"

namespace weft {
namespace {

// The receiver's context and the sender's come before a message.
constexpr std::size_t address_words = 2;
static_assert(address_words + recovery::Message::least_words ==
              recovery::SignalChannel::usual_words);

std::vector<std::uint32_t> addressed(ContextId to, ContextId from,
                                     const recovery::Message& message) {
  std::vector<std::uint32_t> words;
  words.reserve(recovery::SignalChannel::usual_words);
  words.insert(words.end(), {to, from});
  message.encode(words);
  return words;
}

}  // namespace

// Of one communicator. It keeps the context open, and the members of other jobs connected.
class Recovery::State {
 public:
  State(Recovery& owner, Membership membership)
      : engine_(owner.engine_),
        channel_(owner.channel_),
        members_(std::move(membership)),
        roster_(offset_of(members_.local) + members_.local.rank(),
                members_.local.size() + (members_.remote ? members_.remote->size() : 0)),
        agreement_(roster_, members_.radix, std::bind_front(&State::post, this)),
        revocation_(roster_, std::bind_front(&State::post, this)) {
    for (int member = 0; engine_.has_losses() && member < roster_.size; ++member) {
      if (const Loss* loss = engine_.loss_of(peer_of(member)))
        roster_.note_departure(member, !loss->orderly);
    }
  }

  void enqueue(AgreementRequest& request) { requests_.push_back(&request); }
  void revoke() { revocation_.begin(); }

  // Returns whether the peer is a member.
  bool note_loss(PeerId peer, const Loss& loss) {
    const int member = member_of(peer);
    if (member < 0 || member == roster_.self) return false;
    roster_.note_departure(member, !loss.orderly);
    return true;
  }

  void hear(PeerId from, std::span<const std::uint32_t> words) {
    const int member = member_of(from);
    if (member < 0) return;
    const auto message = recovery::Message::decode(words, roster_.size);
    if (message.kind == recovery::Message::Kind::absent) {
      roster_.note_departure(member, false);
    } else if (message.kind == recovery::Message::Kind::revoke) {
      revocation_.hear(member);
    } else {
      agreement_.hear(member, message);
    }
  }

  // Returns whether its last agreement is over.
  bool advance() {
    for (;;) {
      spread_revocation();
      if (!agreement_.is_under_way()) {
        if (requests_.empty() && !context().released) return false;
        is_last_ = requests_.empty();
        agreement_.begin(own_vote(), is_last_);
      }
      // A failure may have left some members without the communicator, window or file.
      if (context().revoked() || !roster_.dead().empty()) agreement_.query();
      const recovery::Vote* decision = agreement_.advance();
      if (decision == nullptr) return false;
      if (is_last_) break;
      conclude(*decision);
    }
    // This round was not the last for a member that has made more calls.
    for (const int member : agreement_.listeners()) post(member, {recovery::Message::Kind::absent});
    return true;
  }

 private:
  Context& context() const { return members_.local.context(); }
  bool is_first(const Team& group) const {
    return (&group == &members_.local) == members_.local_is_first;
  }
  const Team& other_than(const Team& group) const {
    return &group == &members_.local && members_.remote ? *members_.remote : members_.local;
  }
  int offset_of(const Team& group) const { return is_first(group) ? 0 : other_than(group).size(); }
  const Team& group_of(int member) const {
    const int rank = member - offset_of(members_.local);
    return rank >= 0 && rank < members_.local.size() ? members_.local : other_than(members_.local);
  }
  PeerId peer_of(int member) const {
    return group_of(member).peer(member - offset_of(group_of(member)));
  }
  // Negative for a stranger.
  int member_of(PeerId peer) const {
    for (const Team* group : {&members_.local, &other_than(members_.local)}) {
      if (const int rank = group->peers()->rank_of(peer); rank >= 0)
        return offset_of(*group) + rank;
    }
    return -1;
  }

  void post(int to, const recovery::Message& message) {
    const Team& group = group_of(to);
    const int rank = to - offset_of(group);
    channel_.send(group.peer(rank), addressed((*group.ids())[rank], context().id(), message));
  }

  void spread_revocation() {
    revocation_.advance();
    if (revocation_.is_known()) context().revoke();
  }

  recovery::Vote own_vote() const {
    recovery::Vote vote{.revoked = context().revoked()};
    for (const PeerId peer : std::span(context().failed()).first(context().acknowledged()))
      recovery::insert_sorted(vote.acknowledged, member_of(peer));
    if (requests_.empty()) return vote;
    const AgreementRequest& request = *requests_.front();
    vote.flags[is_first(members_.local) ? 0 : 1] = static_cast<std::uint32_t>(request.flag);
    if (request.new_context) vote.contexts.emplace_back(roster_.self, *request.new_context);
    return vote;
  }

  std::string describe_death(int member) const {
    const Loss* loss = engine_.loss_of(peer_of(member));
    return loss != nullptr ? loss->cause.what()
                           : text("rank {} of the communicator has failed",
                                  member - offset_of(group_of(member)));
  }

  void conclude(const recovery::Vote& decision) {
    AgreementRequest::Outcome outcome;
    outcome.flag = static_cast<int>(decision.flags[is_first(other_than(members_.local)) ? 0 : 1]);
    for (const int member : decision.failed) {
      if (member != roster_.self && !roster_.is_gone(member))
        engine_.declare_dead(peer_of(member), describe_death(member));
      if (!outcome.failure && !std::ranges::binary_search(decision.acknowledged, member))
        outcome.failure.emplace(ErrorClass::proc_failed, describe_death(member));
    }
    for (const auto& [member, id] : decision.contexts) {
      if (std::ranges::binary_search(decision.failed, member)) continue;
      auto& [peers, contexts] =
          &group_of(member) == &members_.local ? outcome.local : outcome.remote;
      peers.push_back(peer_of(member));
      contexts.push_back(id);
    }
    if (decision.revoked) revocation_.begin();
    AgreementRequest& request = *requests_.front();
    requests_.pop_front();
    request.conclude(std::move(outcome));
  }

  Engine& engine_;
  recovery::SignalChannel& channel_;
  const Membership members_;
  recovery::Roster roster_;
  recovery::Agreement agreement_;
  recovery::Revocation revocation_;
  std::deque<AgreementRequest*> requests_;
  bool is_last_ = false;
};

Recovery::Recovery(Engine& engine, Describe describe)
    : Task(engine), engine_(engine), describe_(std::move(describe)) {
  engine.set_recovery(this);
}

Recovery::~Recovery() {
  engine_.set_recovery(nullptr);
  for (Context* context : engine_.contexts()) context->on_change = nullptr;
}

void Recovery::start(Context& context, AgreementRequest& request) {
  State& state = required_state(context);
  state.enqueue(request);
  state.advance();
}

void Recovery::revoke(Context& context) {
  State& state = required_state(context);
  state.revoke();
  state.advance();
}

void Recovery::release(Context& context) {
  if (std::exchange(context.released, true)) return;
  context.note_change();
  if (!has_state(context.id())) return;
  ++closing_;
  make_due(context.id());
}

Recovery::State* Recovery::state_of(ContextId id) {
  if (const auto known = states_.find(id); known != states_.end()) return known->second.get();
  Context* context = engine_.context_at(id);
  if (context == nullptr || context->id() != id || context->released) return nullptr;
  std::optional<Membership> membership = describe_(*context);
  if (!membership) return nullptr;
  return states_.emplace(id, std::make_unique<State>(*this, std::move(*membership)))
      .first->second.get();
}

Recovery::State& Recovery::required_state(Context& context) {
  State* state = context.released ? nullptr : state_of(context.id());
  if (state == nullptr) fail(ErrorClass::comm, "the communicator is no longer in use");
  return *state;
}

void Recovery::make_due(ContextId id) {
  due_.insert(id);
  schedule();
}

void Recovery::hear(PeerId from, Signal signal) {
  if (signal.kind == Signal::refusal) {
    const ContextId id = signal.number >> lane_bits << lane_bits;
    if (State* state = state_of(id)) state->revoke();
    due_.insert(id);
  } else if (auto words = channel_.hear(from, signal); words && words->size() > address_words) {
    inbox_.push_back({from, std::move(*words)});
  }
  schedule();
}

void Recovery::note_loss(PeerId peer, const Loss& loss) {
  channel_.forget(peer);
  for (const auto& [id, state] : states_) {
    if (state->note_loss(peer, loss)) make_due(id);
  }
}

void Recovery::run() {
  std::ranges::move(std::exchange(early_, {}), std::back_inserter(inbox_));
  for (Arrived& arrived : std::exchange(inbox_, {})) deliver(arrived);
  for (const ContextId id : std::exchange(due_, {})) {
    const auto found = states_.find(id);
    if (found == states_.end() || !found->second->advance()) continue;
    --closing_;
    states_.erase(found);
  }
}

void Recovery::deliver(Arrived& arrived) {
  const ContextId id = arrived.words[0];
  const auto message = std::span(arrived.words.data(), arrived.words.size()).subspan(address_words);
  const bool is_answer = recovery::Message::kind_of(message) == recovery::Message::Kind::absent;
  if (State* state = is_answer && !has_state(id) ? nullptr : state_of(id)) {
    state->hear(arrived.sender, message);
    due_.insert(id);
  } else if (Context* context = engine_.context_at(id);
             context != nullptr && !context->released && !is_answer) {
    context->on_change = [this] { schedule(); };
    early_.push_back(std::move(arrived));
  } else if (!is_answer &&
             recovery::Message::kind_of(message) != recovery::Message::Kind::decision) {
    channel_.send(arrived.sender,
                  addressed(arrived.words[1], id, {recovery::Message::Kind::absent}));
  }
}

}  // namespace weft
