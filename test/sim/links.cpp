#include "test/sim/links.hpp"

#include <bit>
#include <deque>
#include <vector>

#include "core/transport/ring_ends.hpp"

namespace weft::sim {
namespace {

using Bytes = std::vector<std::byte>;

// One direction between two ranks.
class Path : public Link {
 public:
  Path(World& shared, int source, int target) : world(shared), from(source), to(target) {}
  virtual ~Path() = default;

  virtual RingReceiver* ring_receiver() { return nullptr; }
  virtual bool deliver(Sink& sink, PollDepth depth) = 0;
  virtual bool release_held() { return false; }

  World& world;
  const int from;
  const int to;
  bool attached = false;
};

// The real ends of a ring, over very little memory. Single copies fail by chance.
class Ring final : public Path, LocalCopies {
 public:
  Ring(World& shared, int source, int target, std::size_t size)
      : Path(shared, source, target),
        lines_(size / line_size),
        writer_(memory(), size, awake_),
        reader_(memory(), size, *this) {}

  RingSender* ring_sender() override { return &writer_; }
  RingReceiver* ring_receiver() override { return &reader_; }
  LocalCopies* local_copies() override { return this; }

  Count send(Header header, const Data& data, Count offset, SendFlags /*flags*/) override {
    const Count rest = data.bytes - offset;
    const auto longest = static_cast<Count>(writer_.longest_payload());
    const std::uint16_t chunk = next_chunk_ % chunks_.size();
    const bool chunked =
        rest > indivisible && writer_.has_released(chunks_[chunk].free_at) && world.dice.one_in(2);
    const Count size = std::min(rest, chunked ? 4 * longest : longest);
    const std::uint32_t lines = chunked ? 1 : lines_for(size);
    Record* record = writer_.reserve(lines);
    if (record == nullptr || world.hinders(6)) return refused;
    if (chunked) {
      chunks_[chunk] = {Bytes(size), writer_.written() + 1};
      ++next_chunk_;
    }
    data.read(offset, chunked ? chunks_[chunk].bytes.data() : &record->payload[0], size);
    writer_.publish(*record, lines, header, size, chunked ? chunk : Stamp::no_chunk);
    ++world.events;
    return size;
  }

  bool deliver(Sink& sink, PollDepth depth) override {
    if (!reader_.is_new(reader_.stamp())) return false;
    do {
      if (reader_.size_shown() <= Stamp::longest && !sink.drain(from, reader_)) break;
      const Stamp next = reader_.stamp();
      if (!reader_.is_new(next)) break;
      const Record& record = reader_.record();
      const std::byte* payload =
          next.chunk == Stamp::no_chunk ? &record.payload[0] : chunks_[next.chunk].bytes.data();
      const bool go_on = sink.deliver(from, record.header, {payload, next.size});
      reader_.release(next);
      if (!go_on) break;
    } while (depth == PollDepth::thorough || !world.hinders(4));
    return true;
  }

 private:
  struct Chunk {
    Bytes bytes;
    std::uint64_t free_at = 0;
  };
  struct Writer final : RingSender {
    Writer(std::byte* memory, std::size_t size, const std::atomic<Sleep>& reader)
        : RingSender(memory, size, reader) {}
    bool rouse_reader() override { return true; }
  };
  struct Reader final : RingReceiver {
    Reader(std::byte* memory, std::size_t size, Ring& owner)
        : RingReceiver(memory, size), ring(owner) {}
    const std::byte* chunk_of(std::uint16_t chunk) override {
      return ring.chunks_[chunk].bytes.data();
    }
    void tell_of_room() override {}
    Ring& ring;
  };

  std::byte* memory() { return reinterpret_cast<std::byte*>(lines_.data()); }

  void copy_out(std::byte* place, std::span<const std::byte> piece, Count /*length*/) override {
    std::ranges::copy(piece, place);
  }
  bool offers_single_copy() const override { return true; }
  std::optional<Count> receivers_share(const std::byte* /*to*/, PeerAddress /*from*/, Count length,
                                       Busy /*receiver*/) override {
    return world.dice.pick<std::optional<Count>>({std::nullopt, 0, length / 2, length});
  }
  bool read(std::byte* place, PeerAddress source, Count size, Count /*length*/) override {
    return write(address_for_peer(place), std::bit_cast<const std::byte*>(source), size);
  }
  bool write(PeerAddress place, const std::byte* source, Count size) override {
    if (world.is_cut(from, to)) return false;
    const Count copied = world.dice.one_in(4) ? size / 3 : size;
    std::copy_n(source, copied, std::bit_cast<std::byte*>(place));
    return copied == size;
  }

  std::vector<Record> lines_;
  std::array<Chunk, 2> chunks_;
  std::uint16_t next_chunk_ = 0;
  const std::atomic<Sleep> awake_ = Sleep::awake;
  Writer writer_;
  Reader reader_;
};

// Holds bursts back, and reads some payloads straight into place.
class Stream final : public Path {
 public:
  Stream(World& shared, int source, int target, std::size_t room)
      : Path(shared, source, target), room_(room) {}

  Count send(Header header, const Data& data, Count offset, SendFlags flags) override {
    if (packets_.size() >= room_ || world.hinders(6)) return refused;
    const Count size = std::min(data.bytes - offset, indivisible + world.dice.below(2000));
    data.read(offset, packets_.emplace_back(header, Bytes(size)).second.data(), size);
    held_ = flags == SendFlags::burst ? held_ + 1 : 0;
    ++world.events;
    return size;
  }

  bool release_held() override { return std::exchange(held_, 0) > 0; }

  bool deliver(Sink& sink, PollDepth depth) override {
    bool moved = false;
    while (packets_.size() > held_ && (depth == PollDepth::thorough || !world.hinders(3))) {
      const auto [header, payload] = std::move(packets_.front());
      packets_.pop_front();
      std::byte* place = sink.landing(from, header, std::ssize(payload));
      const bool lands = place != nullptr && world.dice.one_in(2);
      if (lands) std::ranges::copy(payload, place);
      sink.deliver(from, header, {lands ? place : payload.data(), payload.size()});
      moved = true;
    }
    return moved;
  }

 private:
  std::size_t room_;
  std::deque<std::pair<Header, Bytes>> packets_;
  std::size_t held_ = 0;  // at the back
};

}  // namespace

struct Links::State {
  World& world;
  std::size_t ring_size;
  std::size_t stream_room;
  // By kind of transport, and then by the receiving rank.
  std::array<std::vector<std::vector<std::unique_ptr<Path>>>, 2> incoming;
};

namespace {

class LinkTransport final : public Transport {
 public:
  LinkTransport(Links::State& state, int rank, bool rings)
      : state_(state), world_(state.world), rank_(rank), rings_(rings) {}

  std::string_view name() const override { return rings_ ? "ring" : "stream"; }
  void start(Sink& sink) override { sink_ = &sink; }
  bool holds_bursts() const override { return !rings_; }
  bool drained() override { return true; }
  int begin_sleep() override { return -1; }
  void end_sleep() override {}

  Link* connect(PeerId peer) override {
    const int to = static_cast<int>(peer);
    if (!reaches(to)) return nullptr;
    std::unique_ptr<Path> path;
    if (rings_) {
      path = std::make_unique<Ring>(world_, rank_, to, state_.ring_size);
    } else {
      path = std::make_unique<Stream>(world_, rank_, to, state_.stream_room);
    }
    return outgoing_.emplace_back(incoming(to).emplace_back(std::move(path)).get());
  }

  bool poll(PollDepth depth) override {
    bool moved = false;
    for (Path* path : outgoing_) moved |= path->release_held();
    // By index, since the sink may connect.
    for (std::size_t next = 0; next < incoming(rank_).size(); ++next) {
      Path& path = *incoming(rank_)[next];
      if (depth == PollDepth::quick && world_.hinders(3)) continue;
      if (told_of_victim_ && world_.is_cut(path.from, rank_)) continue;
      if (!std::exchange(path.attached, true))
        sink_->attach(path.from, *this, path.ring_receiver());
      moved |= path.deliver(*sink_, depth);
    }
    if (world_.victim < 0 || told_of_victim_ || !(world_.calm || world_.dice.one_in(8)))
      return moved;
    told_of_victim_ = true;
    for (int peer = 0; peer < world_.ranks; ++peer) {
      if (reaches(peer) && world_.is_cut(peer, rank_)) sink_->lose(peer, "it has been cut off");
    }
    return true;
  }

 private:
  bool reaches(int peer) const {
    return (peer / world_.ranks_per_host == rank_ / world_.ranks_per_host) == rings_;
  }
  std::vector<std::unique_ptr<Path>>& incoming(int rank) {
    return state_.incoming.at(rings_ ? 1 : 0)[rank];
  }

  Links::State& state_;
  World& world_;
  int rank_;
  bool rings_;
  Sink* sink_ = nullptr;
  std::vector<Path*> outgoing_;
  bool told_of_victim_ = false;
};

}  // namespace

Links::Links(World& world)
    : state_(new State{world,
                       world.dice.pick<std::size_t>({1024, 2048, 8192}),
                       world.dice.pick<std::size_t>({1, 4, 64}),
                       {}}) {
  for (auto& kind : state_->incoming) kind.resize(world.ranks);
}

Links::~Links() = default;

std::unique_ptr<Transport> Links::rings(int rank) {
  return std::make_unique<LinkTransport>(*state_, rank, true);
}

std::unique_ptr<Transport> Links::streams(int rank) {
  return std::make_unique<LinkTransport>(*state_, rank, false);
}

}  // namespace weft::sim
