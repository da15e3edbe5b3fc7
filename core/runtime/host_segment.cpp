#include "core/runtime/host_segment.hpp"

#include <poll.h>

#include <array>

#include "core/base/error.hpp"
#include "core/runtime/modex.hpp"
#include "core/runtime/shared_memory.hpp"
#include "datatypes/dss/dss.hpp"

namespace weft {
namespace {

constexpr std::string_view address_key = "segment";

}  // namespace

HostSegment::HostSegment(Job& job) : job_(job) {
  if (job.self() != job.local_peers().front()) return;
  listener_.emplace();
  job.modex().put(Space::runtime, address_key, dss::Buffer().pack(listener_->address()).bytes());
}

Descriptor HostSegment::share(std::size_t size) {
  const PeerId leader = job_.local_peers().front();
  Descriptor memory = leader == job_.self() ? serve(size) : fetch(leader);
  listener_.reset();
  return memory;
}

Descriptor HostSegment::serve(std::size_t size) const {
  Descriptor memory = make_shared_memory("weft-host", size);
  std::vector<LocalSocket> unproved;
  for (std::size_t waiting = job_.local_peers().size() - 1; waiting > 0;) {
    std::vector<pollfd> watched{{job_.launcher().lifeline(), POLLRDHUP, 0},
                                {listener_->descriptor(), POLLIN, 0}};
    for (const LocalSocket& caller : unproved) watched.push_back({caller.descriptor(), POLLIN, 0});
    ::poll(watched.data(), watched.size(), -1);
    if (watched[0].revents != 0) fail(ErrorClass::proc_aborted, "the launcher has gone");

    if (LocalSocket caller = listener_->accept()) unproved.push_back(std::move(caller));
    std::erase_if(unproved, [&](const LocalSocket& caller) {
      Secret shown;
      const auto bytes = std::as_writable_bytes(std::span(&shown, 1));
      if (!caller.receive(bytes, LocalSocket::Wait::no)) return false;
      if (shown == job_.secret() && caller.send(bytes.first(1), memory.get())) --waiting;
      return true;
    });
  }
  return memory;
}

Descriptor HostSegment::fetch(PeerId leader) const {
  const auto published = job_.modex().get(leader, Space::runtime, address_key);
  if (!published) {
    fail(ErrorClass::other,
         "rank {} does not use shared memory; ranks need the same "
         "WEFT_TRANSPORTS",
         leader);
  }
  const auto socket = LocalSocket::connect(dss::Buffer(*published).unpack<LocalAddress>());
  const Secret secret = job_.secret_of(leader);
  std::array<std::byte, 1> answer{};
  Descriptor memory;
  if (socket && socket.send(std::as_bytes(std::span(&secret, 1)))) {
    memory = std::move(socket.receive(answer).value().attached);
  }
  if (memory) return memory;
  StartupWait{job_.launcher().lifeline()}.let_other_report();
  fail(ErrorClass::proc_aborted, "cannot get the shared memory from rank {}", leader);
}

}  // namespace weft
