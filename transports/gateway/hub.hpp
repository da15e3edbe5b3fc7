#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "core/runtime/job.hpp"
#include "transports/gateway/gateway.hpp"
#include "transports/gateway/wire.hpp"

namespace weft::gateway {

class Call;
class Connection;

// What the parts of the gateway share.
struct Hub {
  static constexpr std::size_t buffer_size = 64 << 10;

  // Makes progress, with a close eye on the sockets, until `test` holds or the deadline has passed.
  // Returns whether it holds.
  template <class Test>
  bool await(Deadline deadline, const Test& test) {
    ++awaiting;
    if (!test()) make_progress([&] { return test() || Clock::now() >= deadline; });
    --awaiting;
    return test();
  }

  Job& job;
  const Transport& transport;
  Await make_progress;
  std::chrono::seconds timeout;  // for another host, or a proved process, to answer
  Sink* sink = nullptr;
  WatchSet sockets{};
  Doorbell doorbell{};

  std::vector<Connection*> polled{};  // looked at in every turn
  std::vector<Call*> calls{};
  int awaiting = 0;
  int unpolled_streams = 0;  // connections whose packets only the watch set announces
  bool look_soon = false;    // the next turn is to look at everything
  bool has_news = false;     // some external peer's call or connection has ended
  bool asleep = false;

  // Two buffers, because the sink may send while it is handed a packet.
  std::unique_ptr<std::byte[]> received = std::make_unique_for_overwrite<std::byte[]>(buffer_size);
  std::unique_ptr<std::byte[]> packed = std::make_unique_for_overwrite<std::byte[]>(buffer_size);
};

}  // namespace weft::gateway
