#pragma once

#include <chrono>
#include <functional>
#include <vector>

#include "core/base/engine_lock.hpp"
#include "core/runtime/job.hpp"
#include "core/transport/gateway.hpp"
#include "transports/net/acceptor.hpp"
#include "transports/net/framed_stream.hpp"

namespace weft::gateway {

using net::Clock;

class OutgoingConnection;
class Connection;

// What the parts of the gateway share.
struct GatewayContext {
  // Far fewer than may be pending, so that a flood leaves a real peer time for its proof.
  static constexpr std::size_t accept_batch = 16;

  // Makes progress, polling the sockets often, until `test` holds or the deadline has passed.
  // Returns whether it holds.
  template <class Test>
  bool await(Deadline deadline, const Test& test) {
    ++awaiting;
    if (!test()) make_progress([&] { return test() || Clock::now() >= deadline; });
    --awaiting;
    return test();
  }

  Job& job;
  EngineLock& lock;
  const Transport& transport;
  std::function<void(const std::function<bool()>&)> make_progress;
  std::chrono::seconds timeout;  // for another host, or a proved process, to answer
  Sink* sink = nullptr;
  net::Reactor reactor{};
  net::Acceptor acceptor{accept_batch, net::Acceptor::OutOfDescriptors::wait};
  net::Buffers buffers{};
  Doorbell doorbell{};

  std::vector<Connection*> polled{};  // looked at in every turn
  std::vector<OutgoingConnection*> outgoing{};
  int awaiting = 0;
  int unpolled_streams = 0;  // connections whose packets only the reactor announces
  bool look_soon = false;    // the next turn is to look at everything
  bool has_news = false;     // a connection, or an attempt at one, has ended
  bool asleep = false;
};

}  // namespace weft::gateway
