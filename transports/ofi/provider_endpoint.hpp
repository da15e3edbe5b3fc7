#pragma once

#include <rdma/fi_endpoint.h>

#include <chrono>
#include <deque>

#include "core/base/descriptor.hpp"
#include "core/transport/tagged_transport.hpp"
#include "transports/ofi/library.hpp"

namespace weft::ofi {

// One reliable endpoint of one provider, with its queue of completions.
class ProviderEndpoint final : public TaggedTransport {
 public:
  // Throws if the provider cannot open it.
  ProviderEndpoint(std::shared_ptr<const Library> library, const Offer& offer);

  std::vector<std::byte> address() const;
  // Peers are added in the order of their numbers, and all before the first poll: some providers
  // never match a message that came from an address which they did not know at the time.
  void add_peer(std::span<const std::byte> address, bool carried);

  std::string_view name() const override { return "ofi"; }
  std::string_view provider() const override { return name_; }
  std::string adapter() const override { return device_; }
  const TaggedLimits& limits() const override { return limits_; }
  bool carries(PeerId peer) const override {
    return peer < addresses_.size() && addresses_[peer] != FI_ADDR_NOTAVAIL;
  }

  bool send(PeerId to, Label label, std::span<const std::byte> bytes,
            OperationContext& operation) override;
  bool post(std::optional<PeerId> from, TagPattern pattern, std::span<std::byte> room,
            OperationContext& operation) override;
  void cancel(OperationContext& operation) override;
  std::optional<Outcome> claim(TagPattern pattern, OperationContext& operation) override;
  bool fetch(Label label, std::span<std::byte> room, OperationContext& operation) override;
  Outcome fetch_now(Label label, std::span<std::byte> room, OperationContext& operation) override;
  bool poll() override;

  int sleep_descriptor() const override { return watcher_.get(); }
  void prepare_sleep(Urgency urgency) override;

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
  Clock::duration nap_for(Urgency urgency);

  std::shared_ptr<const Library> library_;
  std::string name_;
  std::string device_;
  const Provider& quirks_;
  TaggedLimits limits_;
  Open<fid_fabric> fabric_;
  Open<fid_domain> domain_;
  Open<fid_av> table_;
  Open<fid_cq> queue_;
  Open<fid_ep> endpoint_;
  std::vector<fi_addr_t> addresses_;
  std::deque<Completion> completions_;  // read, but not yet given to their operations
  Descriptor timer_;
  Descriptor watcher_;
  std::optional<Clock::time_point> quiet_since_;
};

}  // namespace weft::ofi
