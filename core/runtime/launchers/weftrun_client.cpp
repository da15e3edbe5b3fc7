#include <sys/socket.h>
#include <unistd.h>

#include <poll.h>
#include <algorithm>
#include <cerrno>

#include "core/base/error.hpp"
#include "core/base/log.hpp"
#include "core/runtime/launchers/launcher_clients.hpp"
#include "core/runtime/launchers/launcher_monitor.hpp"
#include "core/runtime/launchers/stack_frame.hpp"
#include "core/runtime/launchers/weftrun_protocol.hpp"
#include "core/runtime/shared_memory.hpp"

namespace weft {
namespace {

using weftrun::Kind;

weftrun::Message await_answer(const LocalSocket& socket) {
  auto answer = weftrun::receive(socket);
  // A rank that is still starting has nothing to tell of the job's timeout.
  while (answer && answer->kind == Kind::report_request) answer = weftrun::receive(socket);
  if (!answer) fail(ErrorClass::other, "weftrun has closed its connection to this rank");
  return std::move(*answer);
}

class WeftrunClient final : public Launcher, private LauncherMonitor {
 public:
  WeftrunClient(LocalSocket socket, const Placement& placement)
      : socket_(std::move(socket)), placement_(placement) {}

  std::string_view name() const override { return "weftrun"; }
  const Placement& placement() const override { return placement_; }

  RecordTable exchange(RecordTable::Bytes record, const Meanwhile& meanwhile) override {
    send_in_pieces(record, Kind::exchange);
    if (meanwhile) StartupWait{.meanwhile = meanwhile}.first_ready({{lifeline(), POLLIN, 0}});
    return RecordTable(await_answer(socket_).attached);
  }

  void set_active(bool active) override {
    if (std::exchange(active_, active) != active) {
      weftrun::send(socket_, active ? Kind::active : Kind::inactive);
    }
  }

  [[noreturn]] void abort(int status, std::string_view reason) override {
    flush_output();
    const std::string payload = static_cast<char>(exit_status_for(status)) + std::string(reason);
    if (!weftrun::send(socket_, Kind::abort, std::as_bytes(std::span(payload)))) log_line(reason);
    // The others would recover from its exit, and go on until weftrun has killed them.
    if (pollfd gone{lifeline(), POLLRDHUP, 0}; is_tolerant_) TEMP_FAILURE_RETRY(poll(&gone, 1, -1));
    _exit(exit_status_for(status));
  }

  void tolerate_failures() override { is_tolerant_ = weftrun::send(socket_, Kind::tolerant); }
  void outlast(int pipe) override { weftrun::send(socket_, Kind::outlast, {}, pipe); }

  bool shows_backtraces() const override { return true; }
  // Not by weftrun::send, which allocates and throws.
  void take_frame(const StackFrame& frame) override {
    std::array<std::byte, 1 + sizeof frame> message{static_cast<std::byte>(Kind::frame)};
    std::ranges::copy(weftrun::bytes_of(frame), message.begin() + 1);
    TEMP_FAILURE_RETRY(::send(socket_.descriptor(), message.data(), message.size(), MSG_NOSIGNAL));
  }

  int lifeline() const override { return socket_.descriptor(); }
  pid_t daemon() const override { return socket_.peer_process(); }

  LauncherMonitor* monitor() override { return this; }

 private:
  void send_in_pieces(std::span<const std::byte> bytes, Kind ending) const {
    for (std::size_t sent = 0; sent < bytes.size(); sent += weftrun::max_payload) {
      weftrun::send(socket_, Kind::record, bytes.subspan(sent));
    }
    weftrun::send(socket_, ending);
  }

  bool take_report_request() override {
    while (auto message = weftrun::receive(socket_, LocalSocket::Wait::no)) {
      if (message->kind == Kind::report_request) return true;
      signals_.push_back(std::move(message->payload));
    }
    return false;
  }
  void send_signal(std::span<const std::byte> words) override {
    weftrun::send(socket_, Kind::signal, words);
  }
  std::vector<std::vector<std::byte>> take_signals() override {
    return std::exchange(signals_, {});
  }
  void report_wait(std::span<const std::byte> report) override {
    send_in_pieces(report, Kind::wait_report);
  }
  void report_deadlock(std::span<const std::byte> report) override {
    send_in_pieces(report, Kind::deadlock);
  }
  void account(const Usage& usage) override { weftrun::send(socket_, Kind::usage, usage.encode()); }
  void offer_profile(int bell) override { weftrun::send(socket_, Kind::profile_bell, {}, bell); }
  void report_profile(std::span<const std::byte> profile) override {
    const Descriptor file = make_shared_memory("weft-profile", profile.size());
    std::ranges::copy(profile, Mapping(file, 0, profile.size()).data());
    const std::uint64_t size = profile.size();
    weftrun::send(socket_, Kind::profile, weftrun::bytes_of(size), file.get());
  }

  LocalSocket socket_;
  Placement placement_;
  std::vector<std::vector<std::byte>> signals_;
  bool active_ = true;
  bool is_tolerant_ = false;
};

}  // namespace

std::unique_ptr<Launcher> connect_to_weftrun(std::string_view ticket_text) {
  const auto ticket = weftrun::Ticket::decode(ticket_text);
  LocalSocket socket = LocalSocket::connect(ticket.address);
  if (!socket) {
    fail(ErrorClass::other,
         "cannot reach the weftrun that started rank {}: it has ended, or runs as another user or "
         "in another network namespace",
         ticket.rank);
  }
  weftrun::send(socket, Kind::hello, weftrun::bytes_of(ticket));
  const auto placement = await_answer(socket).as<Placement>();
  if (!placement) return nullptr;
  return std::make_unique<WeftrunClient>(std::move(socket), *placement);
}

}  // namespace weft
