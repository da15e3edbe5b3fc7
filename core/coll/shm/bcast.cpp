#include "core/coll/shm/algorithms.hpp"
#include "core/coll/shm/pipeline.hpp"
#include "core/coll/shm/provider.hpp"

namespace weft::coll::shm {
namespace {

// One broadcast's entry in the ring. The root's length decides how the data travels, so that ranks
// whose counts differ stay in step.
class RingEntry {
 public:
  explicit RingEntry(ShmTeam& shm)
      : shm_(shm),
        ring_(shm.ring()),
        slot_(static_cast<Count>(ring_.slots_used % Notice::slots)),
        offset_(shm.layout().notice(slot_)) {}

  static bool is_buffered(Count bytes) { return bytes <= Notice::most_buffered; }

  void post(const Data& data) {
    make_room(data.bytes);
    const bool inside = data.bytes <= Notice::room;
    if (!inside && is_buffered(data.bytes)) {
      data.read(0, shm_.region().write(shm_.layout().notice_buffer(slot_), data.bytes), data.bytes);
    }
    Notice& notice = *shm_.region().write<Notice>(offset_);
    if (inside) data.read(0, notice.data.data(), data.bytes);
    notice.bytes = data.bytes;
    notice.passed_by_all = shm_.flags().passed_by_all();
    notice.root = shm_.rank();
    notice.tag = shm_.flags().tag();
    notice.number.store(ring_.slots_used + 1, std::memory_order_release);
    leave(data.bytes);
  }

  // Returns the root's length.
  Count take(int root, const Data& data) {
    Flags& flags = shm_.flags();
    const auto& number = shm_.region().watch<Notice>(offset_).number;
    flags.await_release(
        root, [&] { return number.load(std::memory_order_acquire) == ring_.slots_used + 1; });
    const Notice& notice = *shm_.region().read<Notice>(offset_);
    if (notice.root != root || notice.tag != flags.tag())
      flags.give_up(flags.other_call(notice.root));
    flags.note_passed_by_all(notice.passed_by_all);
    const Count bytes = notice.bytes;
    const Count wanted = std::min(bytes, data.bytes);
    if (bytes <= Notice::room) {
      data.write(0, notice.data.data(), wanted);
    } else if (is_buffered(bytes)) {
      data.write(0, shm_.region().read(shm_.layout().notice_buffer(slot_), wanted), wanted);
    }
    leave(bytes);
    return bytes;
  }

 private:
  static Count slots_for(Count bytes) {
    return is_buffered(bytes) ? 1 + std::max<Count>(bytes - 1, 0) / Notice::slot_bytes : 1;
  }
  Step& freed_at(Count ahead) const { return ring_.freed_at[(slot_ + ahead) % Notice::slots]; }

  // Looking at every rank's flag is dear, so one look frees half of the ring.
  void make_room(Count bytes) const {
    const Count last = slots_for(bytes) - 1;
    if (freed_at(last) <= shm_.flags().passed_by_all()) return;
    shm_.flags().await_all(freed_at(last + Notice::slots / 2));
  }

  void leave(Count bytes) const {
    shm_.flags().advance();
    const Count slots = slots_for(bytes);
    for (Count ahead = 0; ahead < slots; ++ahead) freed_at(ahead) = shm_.flags().step();
    ring_.slots_used += static_cast<std::uint64_t>(slots);
  }

  ShmTeam& shm_;
  ShmTeam::Ring& ring_;
  Count slot_;
  Count offset_;
};

bool stream(ShmTeam& shm, const Bcast& call, Count bytes) {
  const bool is_root = shm.rank() == call.root;
  const Pipeline pipeline{bytes, Pipeline::chunk_for(shm, bytes)};
  return pipeline.run(
      shm, Signature::of(Kind::bcast, bytes),
      [&](Count round) {
        if (!is_root) return;
        const auto [first, length] = Chunk::numbered(round, pipeline.each, bytes);
        if (length == 0) return;
        call.data.read(first, shm.region().write(shm.layout().window(shm.coming()), length),
                       length);
      },
      [&](const Chunk& chunk, Count offset) {
        const auto [first, length] = chunk.overlap({0, call.data.bytes});
        if (!is_root && length > 0)
          call.data.write(first, shm.region().read(offset, length), length);
      });
}

}  // namespace

// One step, n bytes. Up to the eager limit the root waits for nobody, unless the ring is full.
// Longer data takes a round for each chunk.
void bcast_by_ring(const Subteam& subteam, const Bcast& call) {
  ShmTeam& shm = subteam.provider()->begin();
  Executor& executor = subteam.executor();
  Count bytes = 0;
  if (shm.rank() == call.root) {
    const Data sent = executor.spoilt() ? Data{} : call.data;
    RingEntry(shm).post(sent);
    bytes = sent.bytes;
  } else {
    bytes = RingEntry(shm).take(call.root, call.data);
    if (bytes > call.data.bytes || (bytes < call.data.bytes && executor.exact())) [[unlikely]]
      executor.note(sizes_differ(shm.flags().in_team(call.root), bytes, call.data.bytes));
  }
  if (!RingEntry::is_buffered(bytes) && !stream(shm, call, bytes))
    executor.note(shm.disagreement());
}

}  // namespace weft::coll::shm
