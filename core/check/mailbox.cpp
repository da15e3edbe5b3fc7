#include "core/check/mailbox.hpp"

#include <algorithm>

#include "core/base/words.hpp"
#include "core/p2p/progress/engine.hpp"
#include "core/p2p/request/packed_copy.hpp"
#include "core/p2p/request/send.hpp"

namespace weft::check {
namespace {

// Its tail is the call's name and the file's, with a null between them.
struct SiteNote {
  static constexpr NoteKind kind = NoteKind::site;
  std::uint64_t offset;
  int line;
  SiteId id;
};

struct PingNote {
  static constexpr NoteKind kind = NoteKind::ping;
};

struct PongNote {
  static constexpr NoteKind kind = NoteKind::pong;
};

struct DelayedNote final : Send {
  DelayedNote(BlockAllocator& blocks, const Data& note) : copy(blocks, note) {}
  PackedCopy copy;
};

}  // namespace

Mailbox::Mailbox(Process& process, Sites& sites)
    : Task(process.engine),
      team_(process.job_team.on_lane(Lane::partition_pairing)),
      sites_(sites) {
  on<SiteNote>([this](PeerId from, const SiteNote& note, Tail tail) {
    auto texts = split({reinterpret_cast<const char*>(tail.data()), tail.size()}, '\0');
    texts.resize(2);
    peers_[from].sites[note.id] =
        sites_.intern({std::string(texts[0]), std::string(texts[1]), note.offset, note.line});
  });
  on<PingNote>([this](PeerId from, PingNote, Tail) {
    post(from, NoteKind::pong, tail_of(std::array<PongNote, 1>{}));
  });
  on<PongNote>([this](PeerId from, PongNote, Tail) { ++peers_[from].pongs; });
  receive_.notify(this);
  listen();
}

bool Mailbox::is_cut_off(PeerId peer) const {
  const Endpoint* endpoint = engine().endpoint(peer);
  return closed_ || (endpoint != nullptr && endpoint->loss != nullptr);
}

void Mailbox::introduce(PeerId to, SiteId id) {
  std::vector<bool>& introduced = peers_[to].introduced;
  if (id >= introduced.size()) introduced.resize(id + 1);
  if (introduced[id]) return;
  introduced[id] = true;
  const CallSite& site = sites_[id];
  post(to, NoteKind::site, tail_of(std::array{SiteNote{site.offset, site.line, id}}),
       tail_of(site.call + '\0' + site.file));
}

void Mailbox::post(PeerId to, NoteKind kind, Tail head, Tail tail) {
  tail = tail.first(std::min(tail.size(), longest_tail));
  std::ranges::copy(tail, std::ranges::copy(head, outgoing_.begin()).out);
  const Data note = raw_bytes(outgoing_.data(), std::ssize(head) + std::ssize(tail));
  const auto rank = static_cast<int>(to);
  if (is_cut_off(to) || try_send(team_, rank, static_cast<int>(kind), note)) return;
  std::unique_ptr<DelayedNote> delayed(new (team_.blocks()) DelayedNote(team_.blocks(), note));
  delayed->start(team_, rank, static_cast<int>(kind), delayed->copy.data());
  delayed->detach();
  delayed.release()->abandon();
}

void Mailbox::listen() {
  receive_.start(team_, any_source, any_tag, raw_bytes(incoming_.data(), std::ssize(incoming_)));
}

void Mailbox::run() {
  if (std::exchange(handling_, true)) return;
  while (!closed_ && receive_.done()) {
    closed_ = receive_.error() != nullptr;
    if (closed_) break;
    const Status& got = receive_.status();
    handlers_.at(got.tag)(static_cast<PeerId>(got.source), Tail(incoming_).first(got.bytes));
    listen();
  }
  handling_ = false;
}

void Mailbox::flush(std::span<const PeerId> peers) {
  for (const PeerId peer : peers) {
    Correspondent& other = peers_[peer];
    if (!std::exchange(other.has_mail, false)) continue;
    ++other.pings;
    post(peer, NoteKind::ping, tail_of(std::array<PingNote, 1>{}));
  }
  for (const PeerId peer : peers) {
    const Correspondent& other = peers_[peer];
    const std::int64_t pings = other.pings;
    wait_until(engine(), [&] { return other.pongs >= pings || is_cut_off(peer); });
  }
}

void Mailbox::flush() {
  std::vector<PeerId> all;
  for (const auto& [peer, other] : peers_) all.push_back(peer);
  flush(all);
}

}  // namespace weft::check
