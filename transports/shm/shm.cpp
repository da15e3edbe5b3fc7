#include "transports/shm/shm.hpp"

#include <algorithm>
#include <bit>

#include "core/runtime/host_segment.hpp"
#include "transports/shm/ring_link.hpp"
#include "transports/shm/shm_receiver.hpp"

namespace weft {
namespace shm {
namespace {

// Only ranks of one job copy directly.
class RankLink final : public RingLink {
 public:
  RankLink(ShmContext& shm, Member to, PeerId peer)
      : RingLink(shm, to),
        own_(shm.segment().mailbox(shm.self()).process),
        process_(own_, shm.segment().mailbox(to).process, peer) {}

  PeerMemory* peer_memory() override { return own_.pid != 0 ? &process_ : nullptr; }

 private:
  const ProcessCard& own_;
  ProcessMemory process_;
};

class ShmTransport final : public Transport {
 public:
  explicit ShmTransport(Job& job) : job_(job), host_segment_(job) {}

  std::string_view name() const override { return "shm"; }
  bool holds_bursts() const override { return false; }
  bool drained() override { return true; }

  void start(Sink& sink) override {
    sink_ = &sink;
    const std::size_t members = job_.local_peers().size();
    shm_ = std::make_unique<ShmContext>(
        Segment(host_segment_.share(Segment::size_for(members)), members),
        member_of(job_.self()).value());
    if (job_.ranks_per_core() > 1) {
      shm_->reuse = Reuse::sparing;
      balancer_.emplace(shm_->segment().seats(), shm_->self(), job_.ranks_per_core());
    }
    receivers_.reserve(members);  // They are taps, and must not move.
    mailbox_ = &shm_->segment().mailbox(shm_->self());
    mailbox_->process = ProcessCard::of_this_process();
  }

  Link* connect(PeerId peer) override {
    const std::optional<Member> member = member_of(peer);
    if (!member) return nullptr;
    return links_.emplace_back(std::make_unique<RankLink>(*shm_, *member, peer)).get();
  }

  RingReceiver* ring_receiver(PeerId peer) override {
    const auto found = std::ranges::find(receivers_, peer, &ShmReceiver::peer);
    return found != receivers_.end() ? &*found : nullptr;
  }

  CpuBalancer* seating() override { return balancer_ ? &*balancer_ : nullptr; }

  bool poll(PollDepth depth) override {
    if (mailbox_->knocked.load(std::memory_order_relaxed) != 0) [[unlikely]]
      admit_newcomers();
    bool moved = false;
    for (ShmReceiver& receiver : receivers_) moved |= receiver.poll(*sink_, depth);
    return moved;
  }

  int begin_sleep() override try {
    shm_->fall_asleep();
    return shm_->doorbell().descriptor();
  } catch (const Error&) {
    return -1;  // There is no descriptor left for a doorbell.
  }

  void end_sleep() override {
    shm_->wake_up();
    if (shm_->has_doorbell()) shm_->doorbell().silence();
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
        receivers_.emplace_back(*shm_, writer, job_.local_peers()[writer]);
      }
      first += 64;
    }
  }

  Mailbox* mailbox_ = nullptr;
  std::vector<ShmReceiver> receivers_;
  Sink* sink_ = nullptr;
  std::unique_ptr<ShmContext> shm_;
  std::vector<std::unique_ptr<RankLink>> links_;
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
