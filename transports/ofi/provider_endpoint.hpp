#pragma once

#include <rdma/fi_endpoint.h>

#include <chrono>
#include <deque>

#include "core/base/descriptor.hpp"
#include "core/transport/tagged_transport.hpp"
#include "transports/ofi/address_table.hpp"
#include "transports/ofi/peer_monitor.hpp"
#include "transports/ofi/provider_rma.hpp"

namespace weft::ofi {

// One reliable endpoint of one provider, with its queue of completions.
class ProviderEndpoint final : public TaggedTransport {
 public:
  // Throws if the provider cannot open it. Without `within_host`, its peers are on other hosts.
  ProviderEndpoint(std::shared_ptr<const Library> library, const Offer& offer, bool within_host);

  std::vector<std::byte> address() const;
  // Comes before the first poll.
  void start(PeerId self, Directory peers);
  Pinger& pinger() { return pinger_; }
  // Without one, a peer is lost only when the provider fails an operation with it.
  void use(PeerMonitor monitor) { monitor_.emplace(std::move(monitor)); }

  std::string_view name() const override { return "ofi"; }
  std::string_view provider() const override { return name_; }
  std::string adapter() const override { return device_; }
  const TaggedLimits& limits() const override { return limits_; }
  bool carries(PeerId peer) const override { return addresses_.has(peer); }
  FabricMemory* fabric_memory() override { return rma_ ? &*rma_ : nullptr; }

  bool send(PeerId to, Label label, std::span<const std::byte> bytes,
            OperationContext& operation) override;
  bool post(std::optional<PeerId> from, TagPattern pattern, std::span<std::byte> room,
            OperationContext& operation) override;
  void cancel(OperationContext& operation) override;
  std::optional<Outcome> claim(TagPattern pattern, OperationContext& operation) override;
  bool fetch(Label label, std::span<std::byte> room, OperationContext& operation) override;
  Outcome fetch_now(Label label, std::span<std::byte> room, OperationContext& operation) override;
  bool poll() override;
  std::vector<PeerFailure> check_peers(SilentPeers silent) override;

  int sleep_descriptor() const override { return watcher_.get(); }
  void prepare_sleep(Urgency urgency, bool has_core) override;
  void before_exit() override;

 private:
  using Clock = std::chrono::steady_clock;

  struct Closer {
    template <class Object>
    void operator()(Object* object) const {
      fi_close(&object->fid);
    }
  };
  template <class Object>
  using Open = std::unique_ptr<Object, Closer>;

  struct Completion {
    OperationContext* operation;
    int error;  // positive, or 0
    Count bytes;
    Label label;
  };

  bool accepted(ssize_t result, OperationContext& operation);
  void read_completions();
  Completion await(const OperationContext& operation, std::size_t first);
  Outcome outcome_of(const Completion& completion) const;
  Clock::duration nap_for(Urgency urgency, bool has_core);

  std::shared_ptr<const Library> library_;
  std::string name_;
  std::string device_;
  const Provider& quirks_;
  TaggedLimits limits_;
  Pinger pinger_{*this};  // the provider holds its operations until the endpoint is closed
  std::optional<PeerMonitor> monitor_;
  bool was_busy_ = false;  // since the last check of the peers
  Open<fid_fabric> fabric_;
  Open<fid_domain> domain_;
  Open<fid_av> table_;
  Open<fid_cq> queue_;
  Open<fid_ep> endpoint_;
  AddressTable addresses_{*library_, quirks_};
  std::deque<Completion> completions_;  // read, but not yet given to their operations
  std::optional<ProviderRma> rma_;
  Descriptor timer_;
  Descriptor watcher_;
  std::optional<Clock::time_point> quiet_since_;
};

}  // namespace weft::ofi
