#include "test/unit/transports/rig.hpp"

#include <poll.h>

#include <algorithm>
#include <barrier>
#include <cstdlib>
#include <stdexcept>
#include <thread>

namespace weft::test {
namespace {

using Clock = std::chrono::steady_clock;

class ThreadLauncher final : public Launcher {
 public:
  ThreadLauncher(Placement placement, std::vector<Bytes>& records, std::barrier<>& barrier)
      : placement_(placement), records_(records), barrier_(barrier) {}

  std::string_view name() const override { return "threads"; }
  const Placement& placement() const override { return placement_; }
  RecordTable exchange(RecordTable::Bytes record, const Meanwhile&) override {
    records_[placement_.rank].assign(record.begin(), record.end());
    barrier_.arrive_and_wait();
    const std::vector<RecordTable::Bytes> all(records_.begin(), records_.end());
    RecordTable table(RecordTable::lay_out(all));
    barrier_.arrive_and_wait();
    return table;
  }
  void set_active(bool) override {}
  [[noreturn]] void abort(int, std::string_view) override { std::abort(); }
  int lifeline() const override { return -1; }

 private:
  Placement placement_;
  std::vector<Bytes>& records_;
  std::barrier<>& barrier_;
};

}  // namespace

Bytes pattern(std::size_t size, unsigned seed) {
  Bytes bytes(size);
  std::byte* out = bytes.data();
  for (std::uint32_t state = seed; size-- > 0;) {
    state = state * 1664525 + 1013904223;
    *out++ = static_cast<std::byte>(state >> 24);
  }
  return bytes;
}

bool is_readable(int descriptor, std::chrono::milliseconds patience) {
  pollfd wait{descriptor, POLLIN, 0};
  return poll(&wait, 1, static_cast<int>(patience.count())) == 1;
}

bool Rank::deliver(PeerId peer, Header header, std::span<const std::byte> payload) {
  landed += !payload.empty() && payload.data() == landing_places[peer].data();
  from[peer].headers.push_back(header);
  Bytes& message = from[peer].messages[header.tag];
  message.insert(message.end(), payload.begin(), payload.end());
  return on_packet(peer, header);
}

std::byte* Rank::landing(PeerId peer, Header, Count size) {
  if (!offers_landing) return nullptr;
  // Of the exact size, so that AddressSanitizer sees a write past it.
  landing_places[peer] = Bytes(size);
  return landing_places[peer].data();
}

void Rank::lose(PeerId peer, std::string_view cause) { lost.emplace(peer, cause); }

Link& Rank::link(PeerId peer) {
  enter_host();
  Link*& link = links[peer];
  if (link == nullptr) link = transport->connect(peer);
  if (link == nullptr) throw std::logic_error("the transport does not reach the peer");
  return *link;
}

Count Rank::offer(PeerId peer, int tag, const Data& data, Count offset, SendFlags flags) {
  Count reached = Link::refused;
  do {
    const Count taken = link(peer).send({1, 0, 0, 0, tag}, data, offset, flags);
    if (taken == Link::refused) break;
    if (taken > data.bytes - offset || (taken == 0 && offset < data.bytes))
      throw std::logic_error("the link took " + std::to_string(taken) + " bytes");
    reached = offset += taken;
  } while (offset < data.bytes);
  return reached;
}

Bytes Rank::fill(PeerId peer) {
  const Bytes piece = pattern(100'003, 7);
  Bytes sent;
  while (sent.size() < 256 << 20) {
    const Count taken = offer(peer, 0, data_of(piece));
    if (taken == Link::refused) return sent;
    sent.insert(sent.end(), piece.begin(), piece.begin() + taken);
  }
  throw std::logic_error("the link never refuses");
}

bool Rank::poll(PollDepth depth) {
  enter_host();
  return transport->poll(depth);
}

Rig::Rig(const Factory& factory, int size, const std::function<void(int)>& enter_host)
    : records_(size) {
  std::barrier barrier(size);
  Placement placement;
  placement.job = random_value<std::uint64_t>();
  placement.size = placement.cores = size;
  placement.one_host = !enter_host;
  std::vector<HostId> host_ids(size);
  for (int rank = 0; rank < size; ++rank) {
    if (enter_host) enter_host(rank);
    host_ids[rank] = this_host();
  }
  for (; placement.rank < size; ++placement.rank) {
    Rank& rank = *ranks_.emplace_back(std::make_unique<Rank>());
    if (enter_host) rank.enter_host = std::bind(enter_host, placement.rank);
    rank.enter_host();
    auto launcher = std::make_unique<ThreadLauncher>(placement, records_, barrier);
    launcher->hosts = HostMap::of(host_ids);
    rank.job = std::make_unique<Job>(std::move(launcher), rank.modex);
    rank.transport = factory(*rank.job);
  }
  std::vector<std::jthread> starters;
  for (const auto& rank : ranks_) {
    starters.emplace_back([&rank] {
      rank->enter_host();
      rank->job->exchange();
      rank->transport->start(*rank);
    });
  }
}

// A transport that leaves may still deliver, so the transports go before any rank.
Rig::~Rig() {
  for (const auto& rank : ranks_) rank->on_packet = [](PeerId, Header) { return true; };
  for (const auto& rank : ranks_) rank->transport.reset();
}

bool Rig::run_until(const std::function<bool()>& done, const std::vector<PeerId>& polled,
                    PollDepth depth) {
  const auto deadline = Clock::now() + std::chrono::seconds(30);
  for (int idle_turns = 0; !done(); ++idle_turns) {
    if (Clock::now() > deadline) return false;
    for (PeerId rank = 0; rank < ranks_.size(); ++rank) {
      const bool chosen = polled.empty() || std::count(polled.begin(), polled.end(), rank) > 0;
      if (chosen && ranks_[rank]->transport && ranks_[rank]->poll(depth)) idle_turns = 0;
    }
    if (idle_turns > 2000) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

void Rig::run_for(std::chrono::milliseconds time, const std::vector<PeerId>& polled) {
  run_until([end = Clock::now() + time] { return Clock::now() > end; }, polled,
            PollDepth::thorough);
}

void Rig::send(PeerId from, PeerId to, int tag, const Data& data, SendFlags flags) {
  Count offset = 0;
  const bool sent = run_until([&] {
    const Count reached = ranks_[from]->offer(to, tag, data, offset, flags);
    offset = std::max(offset, reached);
    return reached == data.bytes;
  });
  if (!sent) throw std::logic_error("the link never had room");
}

bool Rig::carries(PeerId from, PeerId to, int tag, std::size_t size) {
  const Bytes message = pattern(size, tag);
  send(from, to, tag, data_of(message));
  const Bytes& arrived = ranks_[to]->message(from, tag);
  return run_until([&] { return arrived.size() >= size; }) && arrived == message;
}

}  // namespace weft::test
