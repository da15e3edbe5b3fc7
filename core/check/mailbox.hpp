#pragma once

#include <array>
#include <cstring>
#include <functional>
#include <span>
#include <unordered_map>

#include "core/check/sites.hpp"
#include "core/comm/process.hpp"
#include "core/p2p/request/receive.hpp"

namespace weft::check {

enum class NoteKind : std::uint8_t {
  site,
  ping,
  pong,
  finding,
  printed,
  sent,
  cancellation,
  arrival,
  verdict,
  revocation,
  block,
  survey,
  blocked,
  release,
  access,
  completion,
  question,
  answer,
  start,
};

template <class T>
std::span<const std::byte> tail_of(const T& items) {
  return std::as_bytes(std::span(items));
}

template <class T>
std::vector<T> items_in(std::span<const std::byte> tail) {
  std::vector<T> items(tail.size() / sizeof(T));
  if (!items.empty()) std::memcpy(items.data(), tail.data(), items.size() * sizeof(T));
  return items;
}

// How the checkers of a job's ranks talk: by short notes on a lane of their own, which progress
// hands to their handlers in each sender's order. Nothing here waits for a peer but `flush`.
//
// A note is a plain struct with a `kind`, and may have a tail of bytes. Its members `place` and
// `other` arrive with the receiver's numbers for their sites.
class Mailbox final : private Task {
 public:
  using Tail = std::span<const std::byte>;
  static constexpr std::size_t longest_tail = 8 << 10;

  Mailbox(Process& process, Sites& sites);

  Engine& engine() const { return team_.engine(); }
  PeerId self() const { return static_cast<PeerId>(team_.rank()); }
  PeerId ranks() const { return static_cast<PeerId>(team_.size()); }
  // Whether notes to or from this peer may never arrive, as after a rank's death.
  bool is_cut_off(PeerId peer) const;
  bool is_closed() const { return closed_; }
  // Counts the notes that could lead to others.
  std::int64_t sent() const { return sent_; }

  // `handler` takes the sender, the note and its tail. It must not wait.
  template <class Note, class Handler>
  void on(Handler handler) {
    handlers_[static_cast<std::size_t>(Note::kind)] = [this, handler](PeerId from, Tail bytes) {
      Note note;
      std::memcpy(static_cast<void*>(&note), bytes.data(), sizeof note);
      each_place(note, [&](Place& place) { place.site = peers_[from].sites.at(place.site); });
      handler(from, note, bytes.subspan(sizeof note));
    };
  }

  template <class Note>
  void send(PeerId to, const Note& note, Tail tail = {}) {
    static_assert(std::is_trivially_copyable_v<Note> && sizeof note <= longest_head);
    each_place(note, [&](const Place& place) { introduce(to, place.site); });
    ++sent_;
    peers_[to].has_mail = true;
    post(to, Note::kind, std::as_bytes(std::span(&note, 1)), tail);
  }

  // Handles the notes that progress has brought.
  void drain() { run(); }
  // Waits until these peers, or all, have handled what was sent to them.
  void flush(std::span<const PeerId> peers);
  void flush();

 private:
  static constexpr std::size_t longest_head = 256;

  struct Correspondent {
    std::vector<bool> introduced;              // by this process's numbers for sites
    std::unordered_map<SiteId, SiteId> sites;  // from the peer's numbers to this process's
    std::int64_t pings = 0;
    std::int64_t pongs = 0;
    bool has_mail = false;  // since the last ping
  };

  template <class Note, class Action>
  static void each_place(Note& note, Action action) {
    if constexpr (requires { note.place; }) action(note.place);
    if constexpr (requires { note.other; }) action(note.other);
  }

  void introduce(PeerId to, SiteId id);
  void post(PeerId to, NoteKind kind, Tail head, Tail tail = {});
  void listen();
  void run() override;

  const Team team_;
  Sites& sites_;
  std::array<std::function<void(PeerId, Tail)>, static_cast<std::size_t>(NoteKind::start) + 1>
      handlers_;
  std::unordered_map<PeerId, Correspondent> peers_;
  std::int64_t sent_ = 0;
  bool closed_ = false;
  bool handling_ = false;
  Receive receive_;
  std::array<std::byte, longest_head + longest_tail> incoming_{};
  std::array<std::byte, longest_head + longest_tail> outgoing_{};
};

}  // namespace weft::check
