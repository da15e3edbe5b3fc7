#include "core/check/window_target.hpp"

namespace weft::check {
namespace {

const char* verb_of(const AccessNote& note) {
  if (!note.writes()) return "reads";
  return note.effect == Effect::put ? "writes" : "updates";
}

// Why two accesses to one byte conflict, if they do. Locks and queues mix MPI_REPLACE, MPI_NO_OP
// and swaps with other operations on purpose.
std::optional<std::string_view> reason_against(const AccessNote& one, const AccessNote& other) {
  if (!one.writes() && !other.writes()) return std::nullopt;
  if (one.effect != Effect::accumulate || other.effect != Effect::accumulate) return "";
  if (one.basic != other.basic) return " with another datatype";
  if (one.op == other.op || is_one_sided(one.op) || is_one_sided(other.op) ||
      one.place.rank == other.place.rank) {
    return std::nullopt;
  }
  return " with another operation";
}

}  // namespace

Doubts::Doubts(Mailbox& mailbox, Reporter& reporter) : mailbox_(mailbox), reporter_(reporter) {
  mailbox.on<AnswerNote>([this](PeerId, const AnswerNote& note, Mailbox::Tail) {
    const auto doubt = open_.find(note.token);
    if (doubt == open_.end() || (note.open && --doubt->second.second > 0)) return;
    if (note.open) reporter_.add(doubt->second.first);
    open_.erase(doubt);
  });
}

void Doubts::raise(Finding finding, std::initializer_list<const AccessNote*> accesses) {
  int questions = 0;
  for (const AccessNote* access : accesses) {
    if (!access->is_passive()) continue;
    mailbox_.send(access->place.rank,
                  QuestionNote{access->window, access->number, next_token_, access->ending});
    ++questions;
  }
  if (questions == 0) return reporter_.add(finding);
  open_.try_emplace(next_token_++, std::move(finding), questions);
}

WindowTarget::WindowTarget(Reporter& reporter, Buffers& buffers, Doubts& doubts,
                           const WindowOrigin& own, const Win& win, Place maker)
    : reporter_(reporter),
      buffers_(buffers),
      doubts_(doubts),
      own_(own),
      maker_(maker),
      rank_(win.group().rank_of(maker.rank)),
      extent_(win.own_extent()),
      is_shared_(win.flavor() == rma::Flavor::shared) {}

// Returns whether they conflict.
bool WindowTarget::compare(Open& old, const AccessNote& note) {
  const AccessNote& first = old.note;
  const bool same_origin = first.place.rank == note.place.rank;
  const bool exclusive = first.exclusive || note.exclusive;
  if (note.effect == Effect::lock) {
    if (!exclusive || (!first.no_check && !note.no_check)) return false;
    const AccessNote& bold = note.no_check ? note : first;
    const AccessNote& other = note.no_check ? first : note;
    if (!reporter_.wants(Mistake::rma_assertion, bold.place, other.place)) return true;
    doubts_.raise({Mistake::rma_assertion, bold.place, other.place,
                   text("\1 asserts MPI_MODE_NOCHECK, but \2 has a conflicting lock on rank {}",
                        maker_.rank)},
                  {&first, &note});
    return true;
  }
  const auto reason = reason_against(first, note);
  // Only its origin knows whether the request of a fleeting access has ended.
  if (!reason || (!same_origin && (exclusive || note.fleeting))) return false;
  old.explained = true;
  if (!reporter_.wants(Mistake::rma_conflict, first.place, note.place)) return true;
  Finding finding{Mistake::rma_conflict, first.place, note.place,
                  text("\1 {} bytes of rank {}'s window that \2 {}{}, and nothing orders the two",
                       verb_of(first), maker_.rank, verb_of(note), *reason)};
  same_origin ? reporter_.add(finding) : doubts_.raise(std::move(finding), {&first, &note});
  return true;
}

void WindowTarget::compare(Open& access, Buffer& buffer) {
  const AccessNote& note = access.note;
  if (!note.writes() && buffer.access == Access::read) return;
  const WindowOrigin::Lock* own_lock = own_.lock_on(rank_);
  if (own_lock != nullptr && note.place.rank != maker_.rank &&
      (own_lock->exclusive || note.exclusive)) {
    return;
  }
  access.explained = true;
  buffer.use.excuse();
  if (!reporter_.wants(Mistake::rma_conflict, note.place, buffer.use.place())) return;
  doubts_.raise(
      {Mistake::rma_conflict, note.place, buffer.use.place(),
       text("\1 {} bytes of a window that \2 {} as its buffer, and nothing orders the two",
            verb_of(note), buffer.access == Access::read ? "reads" : "writes")},
      {&note});
}

void WindowTarget::hear(const AccessNote& note, std::span<const Interval> runs) {
  written_ |= note.writes();
  if (modes_.no_put && note.writes() && !note.is_passive()) {
    reporter_.add(Mistake::rma_assertion, exposure_, note.place,
                  "\1 asserts MPI_MODE_NOPUT, but \2 writes to its window");
  }
  const Count offset = note.displacement * extent_.unit;
  std::vector<Index::Position>& positions =
      by_origin_[note.place.rank][static_cast<std::size_t>(note.ending)];
  for (const Interval& run : runs) {
    const Interval bytes{offset + run.begin, offset + run.end};
    Open access{note};
    bool is_repeat = false;
    int compared = 0;
    open_.each_overlapping(bytes, [&](Index::Entry& entry) {
      AccessNote& old = entry.value.note;
      const bool same_origin = old.place.rank == note.place.rank;
      if (same_origin && old.number == note.number) return true;
      access.explained |= compare(entry.value, note);
      is_repeat |= same_origin && old.place.site == note.place.site && entry.interval == bytes &&
                   old.ending == note.ending && old.op == note.op;
      return ++compared < Buffers::most_neighbours;
    });
    const Data memory = raw_bytes(displace(extent_.base, bytes.begin), bytes.length());
    const Access use = note.writes() ? Access::write : Access::read;
    const bool is_lasting = note.effect != Effect::lock && !note.fleeting;
    Buffer* buffer = is_lasting ? buffers_.find_conflict(memory, use) : nullptr;
    // What a blocking call sends has no snapshot. The origin may have received it already.
    if (buffer != nullptr && (buffer->access == Access::write || buffer->snapshot))
      compare(access, *buffer);
    if (!is_repeat && !note.fleeting && open_.size() < most_open_runs)
      positions.push_back(open_.add(bytes, access));
  }
}

void WindowTarget::remove(std::vector<Index::Position>& positions) {
  for (const Index::Position position : positions) open_.remove(position);
  positions.clear();
}

void WindowTarget::hear(PeerId from, const CompletionNote& note) {
  for (std::size_t slot = 0; slot <= static_cast<std::size_t>(note.ending); ++slot)
    remove(by_origin_[from][slot]);
}

void WindowTarget::hear(const StartNote& note) {
  if (note.no_check == modes_.no_check) return;
  reporter_.add(Mistake::rma_assertion, note.no_check ? note.place : exposure_,
                note.no_check ? exposure_ : note.place,
                "\1 asserts MPI_MODE_NOCHECK, but \2, which matches it, does not");
}

void WindowTarget::meet(Buffer& buffer) {
  const auto base = reinterpret_cast<std::intptr_t>(extent_.base);
  int compared = 0;
  open_.each_overlapping(
      {buffer.bounds.begin - base, buffer.bounds.end - base}, [&](Index::Entry& entry) {
        const Data memory =
            raw_bytes(displace(extent_.base, entry.interval.begin), entry.interval.length());
        if (entry.value.note.effect != Effect::lock && buffers_.overlap(memory, buffer.data))
          compare(entry.value, buffer);
        return ++compared < Buffers::most_neighbours;
      });
}

// A store that a message orders before a get is allowed, which is why the epoch must be quiet.
void WindowTarget::end_exposure(bool quiet) {
  for (auto& [origin, positions] : by_origin_) {
    auto& active = positions[static_cast<std::size_t>(Ending::active_epoch)];
    for (const Index::Position position : active) {
      const auto& [bytes, access] = position->second;
      if (quiet && contents_ && !written_ && !access.explained && contents_->has_changed(bytes)) {
        reporter_.add(Mistake::rma_conflict, access.note.place, exposure_,
                      "\1 reads bytes of a window that its owner stores to in the epoch of \2");
      }
    }
    remove(active);
  }
  modes_ = {};
}

void WindowTarget::expose(Place place, Modes modes, bool quiet) {
  if (modes.no_store && quiet && contents_ && !written_ && contents_->has_changed()) {
    reporter_.add(Mistake::rma_assertion, place, exposure_,
                  "\1 asserts MPI_MODE_NOSTORE, but that rank has stored to its window since \2");
  }
  exposure_ = place;
  modes_ = modes;
  written_ = false;
  contents_.reset();
}

// Other ranks store to a shared window too.
void WindowTarget::remember() {
  const Data memory = raw_bytes(extent_.base, extent_.size);
  if (!is_shared_ && memory.bytes > 0 && memory.bytes <= Snapshot::longest_copy &&
      is_mapped(bounds_of(memory))) {
    contents_.emplace(buffers_.copies, memory);
  }
}

}  // namespace weft::check
