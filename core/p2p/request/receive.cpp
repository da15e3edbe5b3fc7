#include "core/p2p/request/receive.hpp"

namespace weft {

inline void Receive::prepare(const Data& data) {
  reset();
  into = data;
  arrived = 0;
  if (data.layout != nullptr) [[unlikely]]
    layout_ = data.layout;
}

[[gnu::always_inline]] inline void Receive::match_or_post(const Team& team) {
  Matcher& lane = team.matcher();
  if (UnexpectedMessage* message = lane.find_message(pattern)) {
    lane.remove(*message);
    return message->hand_to(*this);
  }
  if (lane.external != nullptr && !is_matched_here(team, pattern.source)) [[unlikely]]
    return lane.external->post(lane, *this);
  lane.post(*this);
}

[[gnu::always_inline]] inline void Receive::begin(const Team& team, int source, int tag,
                                                  const Data& data) {
  prepare(data);
  if (source == proc_null && !team.context().revoked()) [[unlikely]]
    return end_without_message();
  pattern = {source, tag};
  if (team.matcher().troubled()) [[unlikely]]
    return start_in_trouble(team);
  match_or_post(team);
}

void Receive::start(const Team& team, int source, int tag, const Data& data) {
  begin(team, source, tag, data);
}

std::unique_ptr<Receive> Receive::start_new(const Team& team, int source, int tag,
                                            const Data& data) {
  std::unique_ptr<Receive> receive(new (team.blocks()) Receive);
  if (data.layout == nullptr) receive->make_recyclable();
  receive->make_programs_receive();
  receive->begin(team, source, tag, data);
  return receive;
}

[[gnu::noinline]] void Receive::start_in_trouble(const Team& team) {
  if (const Error* cause = team.context().closure(team.lane())) return end_unmatched(cause);
  if (team.context().bare()) team.matcher().retag_oldest(pattern.tag);
  match_or_post(team);
  if (matcher == nullptr) return;
  if (const Error* cause = team.context().obstacle(team.lane(), pattern.source, stays_posted()))
    withdraw(cause);
}

void Receive::start(UnexpectedMessage* message, const Data& data) {
  prepare(data);
  if (message == nullptr) return end_without_message();
  message->hand_to(*this);
}

std::optional<ContextId> Receive::posted_at() const {
  if (delegate != nullptr) return delegate->address();
  return matcher != nullptr ? std::optional(matcher->address) : std::nullopt;
}

void Receive::withdraw(const Error* cause) {
  if (delegate != nullptr) return delegate->withdraw(cause);
  if (matcher == nullptr) return;
  matcher->withdraw(*this);
  end_unmatched(cause);
}

void Receive::end_without_message() {
  status_ = proc_null_status;
  complete();
}

void Receive::end_unmatched(const Error* cause) {
  status_ = cause != nullptr ? Status{pattern.source, pattern.tag} : Status{.cancelled = true};
  end_transfer(cause);
}

void Receive::note_truncation(Count length) {
  set_error(
      {ErrorClass::truncate,
       text("a message {}from rank {} with tag {} is longer than the receive buffer of {} bytes",
            length == unknown_length ? "" : text("of {} bytes ", length), status_.source,
            status_.tag, into.bytes)});
}

void Receive::end_transfer(const Error* cause) {
  if (cause != nullptr) set_error(*cause);
  complete();
}

Status receive(const Team& team, int source, int tag, const Data& data) {
  Receive request;
  request.start(team, source, tag, data);
  finish(team.engine(), request);
  return request.status();
}

}  // namespace weft
