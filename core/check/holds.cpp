#include "core/check/holds.hpp"

#include <algorithm>

namespace weft::check {
namespace {

struct SurveyNote {
  static constexpr NoteKind kind = NoteKind::survey;
};

// Its tail is the awaited ranks.
struct BlockedNote {
  static constexpr NoteKind kind = NoteKind::blocked;
  Place place;
  Place other;
  std::optional<Mistake> hold;
};

// Its tail is the ranks to pass it on to. Were they let go first, the suspect's hold could end by
// itself.
struct ReleaseNote {
  static constexpr NoteKind kind = NoteKind::release;
  Place place;
  Place other;  // where the awaited rank is blocked
  std::optional<Mistake> suspected;
};

std::optional<Finding> suspicion_in(const ReleaseNote& note) {
  if (!note.suspected) return std::nullopt;
  const char* reason =
      note.suspected != Mistake::buffering
          ? "does not synchronize: it must return before all members have called it, since \2 "
            "waits too"
      : note.other.rank == note.place.rank
          ? "is buffered: that rank posts the receive itself, and only later"
          : "is buffered: its receive cannot be posted until the send has ended, since \2 waits "
            "too";
  return Finding{*note.suspected, note.place, note.other,
                 text("the program runs only because \1 {}", reason)};
}

// A waiter only looks at its request; what the checker does to it is another matter.
Hold* hold_in(const Request& request) {
  auto* hold = dynamic_cast<Hold*>(const_cast<Request*>(&request));
  return hold != nullptr && !hold->done() && hold->is_holding() ? hold : nullptr;
}

}  // namespace

Holds::Holds(Mailbox& mailbox, Reporter& reporter) : mailbox_(mailbox), reporter_(reporter) {
  mailbox.on<SurveyNote>([this](PeerId from, SurveyNote, Mailbox::Tail) {
    mailbox_.send(from, BlockedNote{own_.place, own_.call, own_.hold}, tail_of(own_.awaited));
  });
  mailbox.on<BlockedNote>([this](PeerId from, const BlockedNote& note, Mailbox::Tail tail) {
    answers_[from] = {note.place, note.other, note.hold, items_in<PeerId>(tail)};
    if (answers_.size() == mailbox_.ranks()) choose();
  });
  mailbox.on<ReleaseNote>([this](PeerId, const ReleaseNote& note, Mailbox::Tail tail) {
    loosen_all(note.place.site, suspicion_in(note));
    for (const PeerId rank : items_in<PeerId>(tail))
      mailbox_.send(rank, ReleaseNote{note.place, note.place, std::nullopt});
  });
}

void Holds::enlist(Hold& hold) {
  hold.hook_.unlink();
  all_.push_back(hold);
}

void Holds::loosen_all(SiteId site, const std::optional<Finding>& suspicion) {
  loosened_.insert(site);
  for (auto next = all_.begin(); next != all_.end();) {
    Hold& hold = *next++;
    if (hold.place_.site == site && hold_in(hold) != nullptr)
      hold.loosen(&hold == awaited_ ? suspicion : std::nullopt);
  }
}

void Holds::review(const Request& request) {
  Hold* hold = hold_in(request);
  if (hold == nullptr) return;
  const SiteId site = hold->place_.site;
  if (loosened_.contains(site)) return hold->loosen(std::nullopt);
  const Clock::time_point now = Clock::now();
  if (!hold->awaited_since_) hold->awaited_since_ = now;
  if (now - *hold->awaited_since_ < longest_hold && !mailbox_.is_closed()) return;
  if (++timeouts_[site] == most_timeouts) return loosen_all(site, std::nullopt);
  hold->loosen(std::nullopt);
}

void Holds::inspect(const Stall& stall, Place place, std::vector<PeerId> awaited) {
  own_ = {place, place, std::nullopt, std::move(awaited)};
  for (const Needs& needs : stall.waits) {
    for (const Request* request : needs.requests) {
      const Hold* hold = hold_in(*request);
      if (hold == nullptr) continue;
      own_ = {hold->place_, place, hold->mistake_, hold->awaited()};
      awaited_ = hold;
      review(*request);
      if (hold_in(*request) == nullptr) mailbox_.engine().stir();
    }
  }
}

bool Holds::try_to_end_deadlock() {
  if (is_hopeless_) return false;
  answers_.clear();
  for (PeerId rank = 0; rank < mailbox_.ranks(); ++rank) mailbox_.send(rank, SurveyNote{});
  return true;
}

// An awaited rank that waits in turn, directly or not, for this one. A rank whose wait is not known
// is in a collective, and may wait for any.
std::optional<PeerId> Holds::next_on_cycle(PeerId rank) const {
  std::vector<bool> seen(answers_.size());
  for (const PeerId first : answers_.at(rank).awaited) {
    for (std::vector<PeerId> stack{first}; !stack.empty();) {
      const PeerId next = stack.back();
      stack.pop_back();
      const std::vector<PeerId>& awaited = answers_.at(next).awaited;
      if (next == rank || awaited.empty()) return first;
      if (seen[next]) continue;
      seen[next] = true;
      stack.insert(stack.end(), awaited.begin(), awaited.end());
    }
  }
  return std::nullopt;
}

void Holds::choose() {
  std::optional<ReleaseNote> chosen;
  for (const auto& [rank, blocked] : answers_) {
    if (!blocked.hold) continue;
    if (!chosen) chosen = {blocked.place, blocked.place, std::nullopt};
    const std::optional<PeerId> next = next_on_cycle(rank);
    // A send is the likelier mistake.
    if (!next || (chosen->suspected && blocked.hold != Mistake::buffering)) continue;
    chosen = {blocked.place, answers_.at(*next).call, blocked.hold};
    if (blocked.hold == Mistake::buffering) break;
  }
  is_hopeless_ = !chosen;
  if (!chosen) return;
  std::vector<PeerId> alike;
  for (const auto& [rank, blocked] : answers_) {
    if (!blocked.hold) continue;
    // Holds that are on no cycle are not to blame, and go all at once.
    if (!chosen->suspected)
      mailbox_.send(rank, ReleaseNote{blocked.place, blocked.place, std::nullopt});
    if (rank != chosen->place.rank && blocked.place.site == chosen->place.site)
      alike.push_back(rank);
  }
  if (!chosen->suspected) return;
  constexpr std::size_t most_ranks = Mailbox::longest_tail / sizeof(PeerId);
  for (std::size_t first = 0; first <= alike.size(); first += most_ranks) {
    mailbox_.send(
        chosen->place.rank, *chosen,
        tail_of(std::span(alike).subspan(first, std::min(most_ranks, alike.size() - first))));
  }
}

}  // namespace weft::check
