#include "core/runtime/launchers/host_group.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/base/error.hpp"

namespace weft {
namespace {

struct MemberHello {
  Secret key;
  std::int64_t rank = 0;
};

LocalSocket::Received await_message(const LocalSocket& socket, std::span<std::byte> room,
                                    const StartupWait& wait) {
  wait.first_ready({{socket.descriptor(), POLLIN, 0}});
  LocalSocket::Received received = socket.receive(room).value();
  if (received.size > 0) return received;
  wait.let_other_report();
  fail(ErrorClass::proc_aborted, "a rank of this host has ended while the job was starting");
}

}  // namespace

HostGroup::HostGroup(LocalAddress address, const Secret& key, int rank, const StartupWait& wait)
    : key_(key), rank_(rank) {
  using namespace std::chrono_literals;
  const StartupWait limited = wait.for_at_most(60s);
  // A leader that has taken the address may not be listening yet.
  while (!(listener_ = LocalListener::at(address)) &&
         !(to_leader_ = LocalSocket::connect(address))) {
    if (limited.is_over()) fail(ErrorClass::other, "another user holds this job's local socket");
    wait.for_at_most(1ms).first_ready({});
  }
  const MemberHello hello{key, rank};
  if (!leads()) to_leader_.send(std::as_bytes(std::span(&hello, 1)));
}

// The backlog may be shorter than the host has ranks, so the leader accepts during the fence.
void HostGroup::admit_until(int fence, const StartupWait& wait) {
  if (!listener_) return;
  std::vector<LocalSocket> callers;
  for (bool over = false; !over;) {
    over = wait.first_ready({{fence, POLLIN, 0}, {listener_->descriptor(), POLLIN, 0}}) == fence;
    while (LocalSocket caller = listener_->accept()) callers.push_back(std::move(caller));
  }
  listener_.reset();
  for (LocalSocket& caller : callers) {
    MemberHello hello;
    caller.receive(std::as_writable_bytes(std::span(&hello, 1)), LocalSocket::Wait::no);
    if (hello.key == key_) members_.push_back({static_cast<int>(hello.rank), std::move(caller)});
  }
}

// A record travels in messages of a byte that says whether more follow, and a piece.
void HostGroup::gather(Bytes record, const std::function<void(int, Bytes)>& take,
                       const StartupWait& wait) {
  constexpr std::size_t longest_piece = LocalSocket::max_message - 1;
  if (!leads()) {
    for (bool more = true; more;) {
      const Bytes piece = record.first(std::min(record.size(), longest_piece));
      record = record.subspan(piece.size());
      more = !record.empty();
      std::vector<std::byte> message(1 + piece.size(), std::byte{more});
      std::ranges::copy(piece, message.begin() + 1);
      to_leader_.send(message);
    }
    return;
  }
  take(rank_, record);
  std::vector<std::byte> message(LocalSocket::max_message);
  for (const auto& [rank, socket] : members_) {
    std::vector<std::byte> its;
    do {
      const std::size_t size = await_message(socket, message, wait).size;
      its.insert(its.end(), message.data() + 1, message.data() + size);
    } while (message.front() != std::byte{});
    take(rank, its);
  }
}

Descriptor HostGroup::share(Descriptor memory, const StartupWait& wait) {
  std::array<std::byte, 1> filler{};
  return broadcast(filler, std::move(memory), wait);
}

Descriptor HostGroup::broadcast(std::span<std::byte> bytes, Descriptor attached,
                                const StartupWait& wait) {
  if (!leads()) return await_message(to_leader_, bytes, wait).attached;
  for (const Member& member : members_) member.socket.send(bytes, attached.get());
  return attached;
}

}  // namespace weft
