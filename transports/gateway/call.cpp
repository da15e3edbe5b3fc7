#include "transports/gateway/call.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "datatypes/text.hpp"

namespace weft::gateway {
namespace {

using std::chrono::milliseconds;

// No socket tells a sleeping thread that a dial has got through, so a near host is waited for.
constexpr milliseconds first_patience(2);
constexpr milliseconds longest_pause(100);

std::vector<tcp::SocketAddress> routes_to(std::vector<tcp::SocketAddress> endpoints,
                                          bool same_host) {
  if (!same_host) return tcp::order_routes(std::move(endpoints), tcp::host_interfaces());
  const auto leaves_loopback = [](const tcp::SocketAddress& route) {
    return !route.address.is_loopback();
  };
  if (!std::ranges::all_of(endpoints, leaves_loopback)) std::erase_if(endpoints, leaves_loopback);
  return endpoints;
}

}  // namespace

Call::Call(Hub& hub, Destination destination, std::optional<Purpose> purpose, Clock::duration delay)
    : hub_(hub),
      destination_(std::move(destination)),
      same_host_(destination_.host == hub.job.host_of(hub.job.self())),
      purpose_(purpose),
      start_at_(Clock::now() + delay) {
  if (!same_host_) destination_.local = 0;
  if (purpose) destination_.endpoints = routes_to(std::move(destination_.endpoints), same_host_);
  advance(first_patience);
  hub_.calls.push_back(this);
}

bool Call::advance(milliseconds patience) {
  if (stage_ != Stage::dialling || Clock::now() < start_at_) return false;
  if (destination_.local != 0) call_locally();
  if (destination_.local != 0) return stage_ != Stage::dialling;

  if (!dial_) dial_.emplace(destination_.endpoints, 0, hub_.timeout);
  if (tcp::Socket socket = dial_->advance(patience)) {
    if (!same_host_) socket.probe_when_idle(hub_.timeout);
    begin_handshake({hub_.sockets, std::move(socket), false});
  } else if (dial_->has_failed()) {
    if (failure_.empty()) failure_ = dial_->failures();
    if (failure_.empty()) failure_ = "it can be reached only from its own host, by its own user";
    end(Stage::failed);
  }
  return stage_ != Stage::dialling;
}

void Call::call_locally() {
  if (Wire wire = Wire::connect_locally(hub_.sockets, destination_.local))
    return begin_handshake(std::move(wire));
  if (errno == EAGAIN) return try_later();
  if (errno == EACCES) {
    destination_.local = 0;  // Another user's process is reached over TCP.
    return;
  }
  failure_ =
      errno == ECONNREFUSED ? "it is closed, or its process has ended" : std::strerror(errno);
  end(Stage::failed);
}

void Call::begin_handshake(Wire wire) {
  wire_ = std::move(wire);
  if (!purpose_) return end(Stage::welcomed);
  challenge_ = {};
  verdict_ = {};
  stage_ = Stage::connected;
  wire_.watch(EPOLLIN, this);
}

bool Call::serve(int /*descriptor*/) {
  stage_ == Stage::connected ? hear_challenge() : hear_verdict();
  return true;
}

void Call::hear_challenge() {
  const bool open = challenge_.read(wire_.socket());
  std::string objection =
      challenge_.filled < sizeof(Banner) ? "" : challenge_.message.banner.objection();
  if (!open || !objection.empty()) return try_elsewhere(std::move(objection));
  if (!challenge_.is_complete()) return;
  proof_ = Proof::make(challenge_.message, hub_.job.name_of(hub_.job.self()),
                       purpose_.value_or(Purpose::port), destination_.secret);
  wire_.say(proof_);
  stage_ = Stage::proved;
}

void Call::hear_verdict() {
  if (wire_.local() && purpose_ == Purpose::external_peer && !memory_) {
    // The verdict must not slip in between the look for its memory and the read.
    if (!wire_.is_ready(EPOLLIN)) return;
    memory_ = wire_.peek_attached();
  }
  // A listener refuses in words. It hangs up when a crowd has pushed this call out.
  if (!verdict_.read(wire_.socket())) return try_later();
  if (!verdict_.is_complete()) return;
  const Verdict& verdict = verdict_.message;
  if (!verdict.answers(proof_, destination_.secret))
    return try_elsewhere("the secret is not that of the process which listens there");
  if (verdict.answer == Verdict::Answer::later) return try_later();
  if (verdict.answer == Verdict::Answer::welcome) return end(Stage::welcomed);
  failure_ = "it does not expect this process";
  end(Stage::failed);
}

void Call::hang_up() {
  wire_ = {};
  stage_ = Stage::dialling;
}

void Call::try_later() {
  hang_up();
  dial_.reset();
  start_at_ = Clock::now() + pause_;
  pause_ = std::min(2 * pause_, longest_pause);
}

void Call::try_elsewhere(std::string complaint) {
  const bool silent = complaint.empty();
  if (!silent) failure_ = std::move(complaint);
  if (!dial_) return silent ? try_later() : end(Stage::failed);
  hang_up();
  dial_->retry();
}

void Call::end(Stage outcome) {
  wire_.watch(0, nullptr);
  stage_ = outcome;
  hub_.has_news = true;
}

}  // namespace weft::gateway
