// The functions of request/send.hpp.

#include <optional>

#include "core/p2p/progress/engine.hpp"

namespace weft {
namespace {

// Links take this much in one packet unless they are nearly full, so the copy that `try_send` must
// make of an unsent rest is rare.
constexpr Count longest_immediate = 4096;

// What keeps a send on a troubled lane from starting. The peer of a bare context never gives
// credit, so all of its sends come this way.
[[gnu::noinline]] std::optional<Error> refusal(const Team& team, Count bytes, SendMode mode) {
  if (const Error* cause = team.context().closure(team.lane())) return *cause;
  if (!team.context().bare()) return std::nullopt;
  if (mode == SendMode::synchronous) {
    return Error(ErrorClass::unsupported_operation,
                 "the XMPI protocol cannot express a synchronous send");
  }
  if (bytes > INT32_MAX) {
    return Error(ErrorClass::count,
                 text("the XMPI protocol cannot express a message of {} bytes; its limit is {}",
                      bytes, INT32_MAX));
  }
  return std::nullopt;
}

[[gnu::noinline]] void send_and_wait(const Team& team, int destination, int tag, const Data& data,
                                     SendMode mode) {
  Send request;
  request.start(team, destination, tag, data, mode);
  finish(team.engine(), request);
}

}  // namespace

bool try_send(const Team& team, int destination, int tag, const Data& data, SendFlags flags) {
  if (team.matcher().refuses()) [[unlikely]]
    return false;
  if (destination == proc_null) [[unlikely]]
    return true;
  if (data.bytes <= longest_short_send && data.layout == nullptr &&
      try_send_short(team, destination, tag, data.base, data.bytes)) {
    return true;
  }
  if (data.bytes > longest_immediate) return false;
  return team.engine().try_send(team.peer(destination),
                                envelope_of(team, destination, tag, data.bytes), data, flags);
}

[[gnu::flatten]] void send(const Team& team, int destination, int tag, const Data& data,
                           SendMode mode) {
  if (mode == SendMode::standard && try_send(team, destination, tag, data)) [[likely]]
    return;
  send_and_wait(team, destination, tag, data, mode);
}

void Send::start(const Team& team, int destination, int tag, const Data& data, SendMode mode,
                 SendFlags flags) {
  reset();
  if (destination == proc_null && !team.context().revoked()) return complete();
  if (team.matcher().troubled()) [[unlikely]] {
    if (const auto cause = refusal(team, data.bytes, mode)) return end(&*cause);
  }
  engine_ = &team.engine();
  to_ = &engine_->endpoint_for_send(team.peer(destination), data.bytes);
  if (to_->loss != nullptr) return end(to_->loss);
  data_ = data;
  layout_ = data.layout;
  address_ = team.address();
  destination_ = destination;
  envelope_ = envelope_of(team, destination, tag, 0);
  to_->traffic.sent.add(data.bytes);
  to_->protocol.send(*to_, *this, mode, flags);
}

void Send::cancel() {
  if (is_under_way()) to_->protocol.cancel(*to_, *this);
}

void Send::detach() {
  if (!is_under_way() || std::exchange(detached_, true)) return;
  engine_->count_detached_sends(1);
}

void Send::end(const Error* cause) {
  destination_ = proc_null;
  if (std::exchange(detached_, false)) engine_->count_detached_sends(-1);
  if (cause != nullptr) set_error(*cause);
  complete();
}

}  // namespace weft
