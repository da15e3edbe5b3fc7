#include "transports/selection.hpp"

#include "core/base/log.hpp"
#include "core/base/settings.hpp"
#include "core/p2p/progress/engine.hpp"
#include "transports/shm/shm.hpp"
#include "transports/tcp/tcp.hpp"

namespace weft {

TransportSelection::TransportSelection(Job& job)
    : job_(job), bid_(job), all_reached_(job.placement().size == 1) {
  for (const std::string& name : settings().transports) {
    if (all_reached_) break;
    Transports& opened = has_bid_ ? fallbacks_ : preferred_;
    if (name == "shm") {
      opened.push_back(make_shm_transport(job));
      all_reached_ = job.on_one_host();
    } else if (name == "ofi") {
      // Only shared memory can come before libfabric and still leave it a peer.
      bid_.make(setting_given("WEFT_TRANSPORTS"), preferred_.empty());
      has_bid_ = true;
    } else {
      opened.push_back(make_tcp_transport(job));
      all_reached_ = true;
    }
  }
}

void TransportSelection::add_to(Engine& engine) {
  for (auto& transport : preferred_) engine.add(std::move(transport));
  if (job_.placement().size == 1) return;
  if (auto transport = bid_.conclude()) return engine.add(std::move(transport));
  if (!has_bid_) return;

  if (!all_reached_) {
    fail(ErrorClass::other, "WEFT_TRANSPORTS needs libfabric for this job, but {}", bid_.refusal());
  }
  if (job_.self() == 0 && (bid_.had_fabric() || settings().verbose)) {
    log("libfabric is not used: {}", bid_.refusal());
  }
  if (job_.self() == 0 && bid_.had_fabric())
    job_.warnings.push_back("libfabric is not used: " + bid_.refusal());
  for (auto& transport : fallbacks_) engine.add(std::move(transport));
}

}  // namespace weft
