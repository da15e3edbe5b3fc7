#include "tools/weftrun/rank_server.hpp"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/runtime/record_table.hpp"
#include "core/runtime/shared_memory.hpp"

namespace weft::weftrun {
namespace {

template <class T>
std::string_view as_text(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

Descriptor sealed_table(const std::map<int, std::string>& records) {
  std::vector<RecordTable::Bytes> all;
  for (const auto& [rank, record] : records) all.push_back(std::as_bytes(std::span(record)));
  Descriptor file(memfd_create("weft-records", MFD_CLOEXEC | MFD_ALLOW_SEALING),
                  "create memory for the ranks' records");
  if (!write_all(file.get(), as_text(RecordTable::lay_out(all))) ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) < 0) {
    fail_system("store the ranks' records");
  }
  return file;
}

}  // namespace

RankServer::RankServer(const Placement& job, const std::vector<int>& appnums)
    : seats_(appnums.size()),
      root_(static_cast<PeerId>(job.size), [this](PeerId to, auto words) { signal(to, words); }) {
  for (int rank = 0; rank < job.size; ++rank) {
    seats_[rank].placement = job;
    seats_[rank].placement.rank = rank;
    seats_[rank].placement.appnum = appnums[rank];
  }
  poller_.watch(listener_.descriptor());
}

std::vector<int> RankServer::serve() {
  for (auto ready = poller_.wait(net::at_once); !ready.empty();
       ready = poller_.wait(net::at_once)) {
    // A hello waits until the seated have been heard out, since it may be a successor's.
    const bool seated_first = std::any_of(ready.begin(), ready.end(), [this](int descriptor) {
      return callers_.contains(descriptor) && callers_.at(descriptor).rank >= 0;
    });
    for (const int descriptor : ready) {
      if (descriptor == listener_.descriptor()) {
        while (LocalSocket socket = listener_.accept()) {
          poller_.watch(socket.descriptor());
          callers_[socket.descriptor()].socket = std::move(socket);
        }
        continue;
      }
      if (offspring_.contains(descriptor)) {
        poller_.forget(descriptor);
        offspring_.erase(descriptor);
        continue;
      }
      Caller& caller = callers_.at(descriptor);
      if (seated_first && caller.rank < 0) continue;
      auto message = receive(caller.socket);
      if (!message || !handle(caller, *message)) hang_up(descriptor);
    }
  }
  return std::exchange(failed_, {});
}

bool RankServer::handle(Caller& caller, Message& message) {
  if (caller.rank < 0) return admit(caller, message);
  Seat& seat = seats_[caller.rank];
  const std::string_view payload = as_text(message.payload);
  switch (message.kind) {
    case Kind::record:
      caller.record += payload;
      return true;
    case Kind::exchange:
      records_[caller.rank] = std::exchange(caller.record, {});
      if (records_.size() == seats_.size()) publish_records();
      return true;
    case Kind::active:
    case Kind::inactive:
      seat.active = message.kind == Kind::active;
      return true;
    case Kind::tolerant:
      tolerant_round_ = seat.rounds;
      return true;
    case Kind::abort:
      if (payload.empty()) return false;
      if (!seat.abort)
        seat.abort = {static_cast<unsigned char>(payload[0]), std::string(payload.substr(1))};
      failed_.push_back(caller.rank);
      return true;
    case Kind::outlast:
      if (!message.attached) return false;
      poller_.watch(message.attached.get());
      offspring_.emplace(message.attached.get(), std::move(message.attached));
      return true;
    case Kind::wait_report:
    case Kind::deadlock:
      (message.kind == Kind::deadlock ? deadlock_ : seat.wait) =
          HangReport::decode(std::as_bytes(std::span(caller.record)));
      caller.record.clear();
      return true;
    case Kind::signal:
      rest_deadlocked_ |= root_.hear(static_cast<PeerId>(caller.rank), message.payload);
      return true;
    case Kind::usage:
      seat.usage = Usage::decode(message.payload);
      return true;
    case Kind::profile_bell:
      seat.profile_bell = std::move(message.attached);
      return true;
    case Kind::profile:
      seat.owes_profile = false;
      if (const auto size = message.as<std::uint64_t>(); size && message.attached) {
        const Mapping memory(message.attached, 0, *size, Mapping::Access::read);
        seat.profile.assign(memory.data(), memory.data() + *size);
      }
      return true;
    case Kind::frame:
      if (const auto frame = message.as<StackFrame>()) seat.backtrace.push_back(*frame);
      return true;
    default:
      return false;
  }
}

bool RankServer::admit(Caller& caller, const Message& hello) {
  const auto ticket = hello.as<Ticket>();
  if (hello.kind != Kind::hello || !ticket || ticket->secret != secret_ || ticket->rank < 0 ||
      ticket->rank >= std::ssize(seats_)) {
    return false;
  }
  Seat& seat = seats_[ticket->rank];
  if (seat.connected) {
    send(caller.socket, Kind::taken);
    return false;
  }
  caller.rank = static_cast<int>(ticket->rank);
  seat.process = caller.socket.peer_process();
  seat.connected = seat.active = true;
  root_.set_exited(static_cast<PeerId>(caller.rank), false);
  if (!seat.deserted) seat.backtrace.clear();
  rounds_ = std::max(rounds_, ++seat.rounds);
  ++seat.placement.job;
  // Parents wait only for the first of the programs that a script runs.
  if (seat.rounds > 1) seat.placement.parent_port = {};
  return send(caller.socket, Kind::welcome, bytes_of(seat.placement));
}

void RankServer::hang_up(int descriptor) {
  const int rank = callers_.extract(descriptor).mapped().rank;
  if (rank < 0) return;
  Seat& seat = seats_[rank];
  seat.connected = false;
  // A death is not such an exit: the news of it may yet end a wait.
  if (!seat.active) root_.set_exited(static_cast<PeerId>(rank), true);
  if (seat.active) {
    seat.deserted = true;
    failed_.push_back(rank);
  }
}

void RankServer::request_reports() const {
  for (const auto& [descriptor, caller] : callers_) {
    if (caller.rank >= 0) send(caller.socket, Kind::report_request);
  }
}

void RankServer::signal(PeerId rank, std::span<const std::byte> words) const {
  for (const auto& [descriptor, caller] : callers_) {
    if (caller.rank == static_cast<int>(rank)) send(caller.socket, Kind::signal, words);
  }
}

void RankServer::request_profiles() {
  for (Seat& seat : seats_) {
    seat.owes_profile = seat.connected && seat.active && !seat.abort && seat.profile_bell &&
                        eventfd_write(seat.profile_bell.get(), 1) == 0;
  }
}

bool RankServer::awaits_profiles() const {
  return std::ranges::any_of(seats_,
                             [](const Seat& seat) { return seat.connected && seat.owes_profile; });
}

void RankServer::publish_records() {
  const Descriptor table = sealed_table(std::exchange(records_, {}));
  for (const auto& [descriptor, caller] : callers_) {
    if (caller.rank >= 0) send(caller.socket, Kind::records, {}, table.get());
  }
}

}  // namespace weft::weftrun
