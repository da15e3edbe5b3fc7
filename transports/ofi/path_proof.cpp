#include "transports/ofi/path_proof.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

namespace weft::ofi {

int partner_of(int rank, const HostMap& hosts) {
  const int host = hosts.host_of(rank);
  const std::span<const int> here = hosts.ranks_of(host);
  const std::span<const int> next = hosts.ranks_of((host + 1) % hosts.count());
  return next[(std::ranges::lower_bound(here, rank) - here.begin() + 1) % std::ssize(next)];
}

struct PathProof::Shared {
  enum class Order : std::uint8_t { go_on, keep, close };

  std::unique_ptr<ProviderEndpoint> endpoint;
  std::atomic<Order> order = Order::go_on;
  std::promise<void> echo;
  std::promise<void> over;
};

PathProof::PathProof(std::unique_ptr<ProviderEndpoint> endpoint, std::set<PeerId> partners)
    : shared_(std::make_shared<Shared>()) {
  shared_->endpoint = std::move(endpoint);
  thread_.start("weft-proof",
                [shared = shared_, partners = std::move(partners)] { run(shared, partners); });
}

void PathProof::run(const std::shared_ptr<Shared>& shared, std::set<PeerId> awaited) {
  using namespace std::chrono_literals;
  bool is_awaited = true;
  try {
    Pinger& pinger = shared->endpoint->pinger();
    for (const PeerId partner : awaited) pinger.ping(partner);
    for (; shared->order == Shared::Order::go_on; std::this_thread::sleep_for(200us)) {
      shared->endpoint->poll();
      for (const PeerId partner : pinger.take_echoes()) awaited.erase(partner);
      if (awaited.empty() && std::exchange(is_awaited, false)) shared->echo.set_value();
    }
  } catch (...) {
    if (is_awaited) shared->echo.set_exception(std::current_exception());
    shared->order.wait(Shared::Order::go_on);
  }
  if (shared->order == Shared::Order::close) shared->endpoint.reset();
  shared->over.set_value();
}

bool PathProof::await_echo(Clock::time_point deadline) {
  std::future<void> echo = shared_->echo.get_future();
  if (echo.wait_until(deadline) != std::future_status::ready) return false;
  echo.get();
  return true;
}

std::unique_ptr<ProviderEndpoint> PathProof::end() {
  shared_->order = Shared::Order::keep;
  shared_->order.notify_one();
  thread_.join();
  return std::move(shared_->endpoint);
}

PathProof::~PathProof() {
  if (!thread_.joinable()) return;
  shared_->order = Shared::Order::close;
  shared_->order.notify_one();
  if (shared_->over.get_future().wait_for(std::chrono::seconds(1)) == std::future_status::ready) {
    thread_.join();
    return;
  }
  // It may spin for good, so it gets only the time that nobody else wants.
  thread_.set_policy(SCHED_IDLE);
  thread_.detach();
}

}  // namespace weft::ofi
