#include "core/p2p/request/receive.hpp"

#include "core/p2p/match/matcher.hpp"
#include "core/p2p/progress/engine.hpp"
#include "core/p2p/progress/linger.hpp"
#include "core/p2p/protocol/tagged/receive_operations.hpp"
#include "core/p2p/protocol/tagged/tagged_protocol.hpp"

namespace weft {
namespace {

// Where ranks share cores, the sender needs a turn first. Returns whether the tap may still be
// used.
[[gnu::noinline]] bool await_turn(const Team& team, Endpoint& endpoint) {
  Engine& engine = team.engine();
  endpoint.postponed_at.reset();
  if (engine.owes_progress()) engine.progress_around(&team.matcher());
  const auto is_usable = [&] { return endpoint.ring_receiver != nullptr && team.matcher().idle(); };
  const auto over = [&] {
    return !is_usable() || endpoint.ring_receiver->is_new(endpoint.ring_receiver->stamp());
  };
  return (over() || linger(engine, over, &team.matcher())) && is_usable();
}

}  // namespace

inline void Receive::prepare(const Data& data) {
  reset();
  into = data;
  arrived = 0;
  if (data.layout != nullptr) [[unlikely]]
    layout_ = data.layout;
}

[[gnu::always_inline]] inline void Receive::match_or_post(const Team& team, int source, int tag) {
  status_.source = source;
  status_.tag = tag;
  if (TaggedProtocol* offload = team.engine().offload()) [[unlikely]]
    return offload->inbox().start(team, *this);
  Matcher& matcher = team.matcher();
  if (UnexpectedMessage* message = matcher.find_message(source, tag)) {
    matcher.remove(*message);
    return message->hand_to(*this);
  }
  matcher.post(*this);
}

[[gnu::always_inline]] inline void Receive::begin(const Team& team, int source, int tag,
                                                  const Data& data) {
  prepare(data);
  if (source == proc_null) [[unlikely]]
    return end_without_message();
  if (team.matcher().troubled()) [[unlikely]]
    return start_in_trouble(team, source, tag);
  match_or_post(team, source, tag);
}

void Receive::start(const Team& team, int source, int tag, const Data& data) {
  begin(team, source, tag, data);
}

std::unique_ptr<Receive> Receive::start_new(const Team& team, int source, int tag,
                                            const Data& data) {
  auto receive = std::make_unique_for_overwrite<Receive>();
  if (data.layout == nullptr && team.engine().offload() == nullptr) receive->make_recyclable();
  receive->begin(team, source, tag, data);
  return receive;
}

[[gnu::noinline]] void Receive::start_in_trouble(const Team& team, int source, int tag) {
  if (const Error* cause = team.context().closure(team.lane())) return end_transfer(cause);
  if (team.context().bare()) team.matcher().retag_oldest(tag);
  match_or_post(team, source, tag);
  if (matcher_ == nullptr) return;
  if (const Error* cause = team.context().obstacle(team.lane(), source)) give_up(*cause);
}

std::optional<ContextId> Receive::posted_at() const {
  if (posting_ != nullptr) return posting_->address();
  return matcher_ != nullptr ? std::optional(matcher_->address) : std::nullopt;
}

void Receive::give_up(const Error& cause) {
  if (posting_ != nullptr) return posting_->give_up(cause);
  matcher_->withdraw(*this);
  end_transfer(&cause);
}

void Receive::start(UnexpectedMessage* message, const Data& data) {
  prepare(data);
  if (message == nullptr) return end_without_message();
  UnexpectedMessage::slab_->remove(message->index_);
  message->hand_to(*this);
}

void Receive::end_without_message() {
  status_ = proc_null_status;
  complete();
}

void Receive::cancel() {
  if (posting_ != nullptr) return posting_->cancel();
  if (matcher_ == nullptr) return;
  matcher_->withdraw(*this);
  status_ = {.cancelled = true};
  complete();
}

void Receive::note_truncation() {
  set_error({ErrorClass::truncate,
             text("a message of {} bytes from rank {} with tag {} is longer than the receive "
                  "buffer of {} bytes",
                  status_.bytes, status_.source, status_.tag, into.bytes)});
  status_.bytes = into.bytes;
}

void Receive::end_transfer(const Error* cause) {
  if (cause != nullptr) set_error(*cause);
  complete();
}

[[gnu::flatten]] bool try_receive(const Team& team, int source, int tag, const Data& data,
                                  Status& status) {
  Engine& engine = team.engine();
  if (source < 0 || data.bytes > longest_tapped || data.layout != nullptr ||
      !team.matcher().idle() || !engine.may_tap()) {
    return false;
  }
  Endpoint& endpoint = engine.endpoint(team.peer(source));
  if (endpoint.ring_receiver == nullptr) [[unlikely]] {
    engine.find_tap(endpoint);
    return false;
  }
  const bool crowded = engine.config().crowded();
  if (crowded && !engine_lock::enabled) [[unlikely]] {
    if (!await_turn(team, endpoint)) return false;
  } else if (engine.owes_progress()) [[unlikely]] {
    return false;
  }
  RingReceiver& ring_receiver = *endpoint.ring_receiver;
  const Stamp stamp = ring_receiver.await(crowded ? 1 : engine.first_turns());
  if (!ring_receiver.is_new(stamp) ||
      !ring_receiver.shows(message_kind, team.matcher().address, stamp.size)) {
    return false;
  }
  const Header& envelope = ring_receiver.record().header;
  const Count length = stamp.size;
  if (envelope.source != source || (envelope.tag != tag && tag != any_tag) || length > data.bytes) {
    return false;
  }
  status = {.source = source, .tag = envelope.tag, .bytes = length};
  if (stamp.chunk == Stamp::no_chunk) [[likely]] {
    ring_receiver.take(data.base, stamp.size);
  } else {
    ring_receiver.take_chunk(data.base, stamp);
  }
  endpoint.tapped->add(length);
  engine.inbox().consumed(endpoint, length);
  return true;
}

Status receive(const Team& team, int source, int tag, const Data& data) {
  Receive request;
  request.start(team, source, tag, data);
  finish(team.engine(), request);
  return request.status();
}

}  // namespace weft
