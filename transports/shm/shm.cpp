#include "transports/shm/shm.hpp"

#include <algorithm>
#include <bit>

#include "core/runtime/host_segment.hpp"
#include "transports/shm/inlet.hpp"
#include "transports/shm/ring_link.hpp"

namespace weft {
namespace shm {
namespace {

// Only ranks of one job copy directly.
class RankLink final : public RingLink {
 public:
  RankLink(Station& station, Member to, PeerId peer)
      : RingLink(station, to),
        own_(station.segment().mailbox(station.self()).process),
        process_(own_, station.segment().mailbox(to).process, peer) {}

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
    station_ =
        std::make_unique<Station>(Segment(host_segment_.share(Segment::size_for(members)), members),
                                  member_of(job_.self()).value());
    if (job_.ranks_per_core() > 1) {
      station_->reuse = Reuse::sparing;
      seating_.emplace(station_->segment().seats(), station_->self(), job_.ranks_per_core());
    }
    inlets_.reserve(members);  // They are taps, and must not move.
    mailbox_ = &station_->segment().mailbox(station_->self());
    mailbox_->process = ProcessCard::of_this_process();
  }

  Link* connect(PeerId peer) override {
    const std::optional<Member> member = member_of(peer);
    if (!member) return nullptr;
    return links_.emplace_back(std::make_unique<RankLink>(*station_, *member, peer)).get();
  }

  Tap* tap(PeerId peer) override {
    const auto found = std::ranges::find(inlets_, peer, &Inlet::peer);
    return found != inlets_.end() ? &*found : nullptr;
  }

  Seating* seating() override { return seating_ ? &*seating_ : nullptr; }

  bool poll(Look look) override {
    if (mailbox_->knocked.load(std::memory_order_relaxed) != 0) [[unlikely]]
      admit_newcomers();
    bool moved = false;
    for (Inlet& inlet : inlets_) moved |= inlet.poll(*sink_, look);
    return moved;
  }

  int begin_sleep() override try {
    station_->fall_asleep();
    return station_->doorbell().descriptor();
  } catch (const Error&) {
    return -1;  // There is no descriptor left for a doorbell.
  }

  void end_sleep() override {
    station_->wake_up();
    if (station_->has_doorbell()) station_->doorbell().silence();
  }

 private:
  std::optional<Member> member_of(PeerId peer) const {
    const std::vector<PeerId>& peers = job_.local_peers();
    const auto place = std::ranges::lower_bound(peers, peer);
    if (place == peers.end() || *place != peer) return std::nullopt;
    return static_cast<Member>(place - peers.begin());
  }

  [[gnu::noinline]] void admit_newcomers() {
    const Segment& segment = station_->segment();
    mailbox_->knocked.exchange(0);
    Member first = 0;
    for (auto& word : segment.newcomers(station_->self())) {
      for (std::uint64_t bits = word.exchange(0); bits != 0; bits &= bits - 1) {
        const Member writer = first + static_cast<Member>(std::countr_zero(bits));
        inlets_.emplace_back(*station_, writer, job_.local_peers()[writer]);
      }
      first += 64;
    }
  }

  Mailbox* mailbox_ = nullptr;
  std::vector<Inlet> inlets_;
  Sink* sink_ = nullptr;
  std::unique_ptr<Station> station_;
  std::vector<std::unique_ptr<RankLink>> links_;
  std::optional<Seating> seating_;
  Job& job_;
  HostSegment host_segment_;
};

}  // namespace
}  // namespace shm

std::unique_ptr<Transport> make_shm_transport(Job& job) {
  return std::make_unique<shm::ShmTransport>(job);
}

}  // namespace weft
