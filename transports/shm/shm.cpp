#include "transports/shm/shm.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "core/base/settings.hpp"
#include "core/runtime/host_segment.hpp"
#include "transports/shm/ring_link.hpp"
#include "transports/shm/shm_neighbour.hpp"
#include "transports/shm/shm_receiver.hpp"

namespace weft {
namespace shm {
namespace {

// So many rings are always polled. Beyond that, one that is idle for two sweeps is parked.
constexpr std::size_t never_parked = 8;
constexpr unsigned polls_per_sweep = 16384;

class ShmTransport final : public Transport {
 public:
  explicit ShmTransport(Job& job) : job_(job), host_segment_(job) {}

  std::string_view name() const override { return "shm"; }
  bool holds_bursts() const override { return false; }
  bool shares_memory() const override { return true; }
  bool drained() override { return true; }
  Presence* presence() override { return &mailbox_->presence; }

  void start(Sink& sink) override {
    sink_ = &sink;
    const std::size_t members = job_.local_peers().size();
    shm_ = std::make_unique<ShmContext>(
        Segment(host_segment_.share(Segment::size_for(members)), members),
        member_of(job_.self()).value());
    shm_->traits = {job_.ranks_per_core() > 1, settings().direct_copy == "always"};
    if (shm_->traits.oversubscribed) {
      balancer_.emplace(shm_->segment().seats(), shm_->self(), job_.ranks_per_core());
    }
    receivers_.resize(members);
    mailbox_ = &shm_->segment().mailbox(shm_->self());
    if (members > 1) admit_job_of(job_.launcher().daemon());
    mailbox_->process = ProcessCard::of_this_process();
  }

  Link* connect(PeerId peer) override {
    const std::optional<Member> member = member_of(peer);
    if (!member) return nullptr;
    RingLink& link = *links_.emplace_back(std::make_unique<RingLink>(*shm_, *member));
    if (mailbox_->process.pid != 0) {
      link.local_copies()->allow_single_copies(std::make_unique<ProcessMemory>(
          mailbox_->process, shm_->segment().mailbox(*member).process, peer));
    }
    return &link;
  }

  Neighbour* neighbour(PeerId peer) override {
    const std::optional<Member> member = member_of(peer);
    if (!member) return nullptr;
    return &neighbours_.try_emplace(peer, shm_->segment(), shm_->self(), *member, peer)
                .first->second;
  }

  bool poll(PollDepth depth) override {
    if (mailbox_->knocked.load(std::memory_order_relaxed) != 0) [[unlikely]]
      admit_newcomers();
    bool moved = false;
    for (ShmReceiver* receiver : polled_) moved |= receiver->poll(*sink_, depth);
    if (writers_ > never_parked && ++polls_ % polls_per_sweep == 0) [[unlikely]]
      sweep();
    return moved;
  }

  void note_idle(CpuBalancer::Time now) override {
    if (balancer_) balancer_->attend(now);
  }

  int begin_sleep() override {
    shm_->fall_asleep();
    if (writers_ > polled_.size()) admit_unannounced();
    return shm_->doorbell().descriptor();
  }

  void end_sleep() override {
    shm_->wake_up();
    shm_->doorbell().silence();
  }

 private:
  std::optional<Member> member_of(PeerId peer) const {
    const std::vector<PeerId>& peers = job_.local_peers();
    const auto place = std::ranges::lower_bound(peers, peer);
    if (place == peers.end() || *place != peer) return std::nullopt;
    return static_cast<Member>(place - peers.begin());
  }

  [[gnu::noinline]] void admit_newcomers() {
    const Segment& segment = shm_->segment();
    mailbox_->knocked.exchange(0);
    Member first = 0;
    for (auto& word : segment.newcomers(shm_->self())) {
      for (std::uint64_t bits = word.exchange(0); bits != 0; bits &= bits - 1) {
        const Member writer = first + static_cast<Member>(std::countr_zero(bits));
        std::unique_ptr<ShmReceiver>& receiver = receivers_[writer];
        if (!receiver) {
          receiver = std::make_unique<ShmReceiver>(*shm_, writer, job_.local_peers()[writer]);
          sink_->attach(receiver->peer(), *this, receiver.get());
          ++writers_;
        }
        admit(*receiver);
      }
      first += 64;
    }
  }

  void admit(ShmReceiver& receiver) {
    if (!std::exchange(receiver.is_polled, true)) polled_.push_back(&receiver);
  }

  // No CPU promises that a record shows within a sweep, so parked rings get a rare look too.
  void admit_unannounced() {
    for (const auto& receiver : receivers_) {
      if (receiver && !receiver->is_polled && receiver->has_arrival()) admit(*receiver);
    }
  }

  [[gnu::noinline]] void sweep() {
    admit_unannounced();
    std::size_t left = polled_.size();
    for (ShmReceiver* receiver : polled_) {
      if (left <= never_parked || !receiver->park_if_idle()) continue;
      receiver->is_polled = false;
      --left;
    }
    std::erase_if(polled_, [](const ShmReceiver* each) { return !each->is_polled; });
  }

  Mailbox* mailbox_ = nullptr;
  std::vector<ShmReceiver*> polled_;
  std::size_t writers_ = 0;
  unsigned polls_ = 0;
  std::vector<std::unique_ptr<ShmReceiver>> receivers_;  // by member
  Sink* sink_ = nullptr;
  std::unique_ptr<ShmContext> shm_;
  std::vector<std::unique_ptr<RingLink>> links_;
  std::map<PeerId, ShmNeighbour> neighbours_;
  std::optional<CpuBalancer> balancer_;
  Job& job_;
  HostSegment host_segment_;
};

}  // namespace
}  // namespace shm

std::unique_ptr<Transport> make_shm_transport(Job& job) {
  return std::make_unique<shm::ShmTransport>(job);
}

}  // namespace weft
