#include "core/check/reporter.hpp"

#include <algorithm>

#include "core/base/log.hpp"
#include "core/base/settings.hpp"
#include "core/base/words.hpp"
#include "core/p2p/protocol/engine_config.hpp"

namespace weft::check {
namespace {

// Rank 0 answers while it computes, so it is silent only if it is stopped or has left its session.
constexpr std::chrono::seconds time_for_rank_0{10};

// Its tail is the sentence.
struct FindingNote {
  static constexpr NoteKind kind = NoteKind::finding;
  Place place;
  Place other;
  Mistake mistake;
  bool fatal;
};

struct PrintedNote {
  static constexpr NoteKind kind = NoteKind::printed;
};

std::string counted(int count, const char* noun) {
  return text("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace

Reporter::Reporter(Mailbox& mailbox, const Sites& sites, Abort abort)
    : mailbox_(mailbox), sites_(sites), abort_(abort), suppressions_(settings().check_suppress) {
  mailbox.on<FindingNote>([this](PeerId from, const FindingNote& note, Mailbox::Tail tail) {
    add({note.mistake, note.place, note.other,
         std::string(reinterpret_cast<const char*>(tail.data()), tail.size()), note.fatal});
    mailbox_.send(from, PrintedNote{});
  });
  mailbox.on<PrintedNote>([this](PeerId, PrintedNote, Mailbox::Tail) {
    if (given_up_ > 0) {
      --given_up_;
      return;
    }
    unprinted_.pop_front();
    run_sequels();
  });
}

Reporter::Key Reporter::key_of(Mistake mistake, Place place, Place other) {
  return {mistake, std::min(place.site, other.site), std::max(place.site, other.site)};
}

bool Reporter::wants(Mistake mistake, Place place, Place other) const {
  return !known_.contains(key_of(mistake, place, other)) && !is_suppressed(mistake, place.site) &&
         !is_suppressed(mistake, other.site);
}

void Reporter::add(const Finding& finding) {
  const auto& [mistake, place, other, sentence, fatal] = finding;
  if (!wants(mistake, place, other)) return;
  known_.insert(key_of(mistake, place, other));
  if (is_error(mistake)) has_errors_ = true;
  if (mailbox_.self() == 0) return print(finding);
  unprinted_.push_back(finding);
  mailbox_.send(0, FindingNote{place, other, mistake, fatal}, tail_of(sentence));
}

void Reporter::after_printing(std::function<void()> sequel) {
  unprinted_.empty() ? sequel() : void(sequels_.push_back(std::move(sequel)));
}

void Reporter::run_sequels() {
  if (!unprinted_.empty()) return;
  for (const auto& sequel : std::exchange(sequels_, {})) sequel();
}

void Reporter::settle(bool patient) {
  if (unprinted_.empty()) return;
  const Clock::time_point deadline =
      patient ? Clock::time_point::max() : Clock::now() + time_for_rank_0;
  wait_until(
      mailbox_.engine(),
      [&] { return unprinted_.empty() || mailbox_.is_cut_off(0) || Clock::now() > deadline; },
      may_end_unaided);
  given_up_ += unprinted_.size();
  for (const Finding& finding : std::exchange(unprinted_, {})) print(finding);
  run_sequels();
}

const std::string& Reporter::location_of(SiteId id) {
  const auto [entry, is_new] = locations_.try_emplace(id);
  if (is_new) entry->second = printable(find_source_lines(std::span(&sites_[id], 1)).front().place);
  if (entry->second.empty()) entry->second = "an unknown place";
  return entry->second;
}

void Reporter::print(const Finding& finding) {
  std::string sentence;
  for (const char letter : finding.sentence) {
    if (letter != first_place && letter != second_place) {
      sentence += letter;
      continue;
    }
    const Place& place = letter == first_place ? finding.place : finding.other;
    sentence +=
        text("rank {}'s {} at {}", place.rank, sites_[place.site].call, location_of(place.site));
  }
  const bool error = is_error(finding.mistake);
  ++(error ? errors_ : warnings_);
  log("{} [{}]: {}", error ? "error" : "warning", name_of(finding.mistake), sentence);
  if (finding.fatal) abort_(status_mistakes, "the job cannot go on after that error");
}

void Reporter::print_summary() {
  if (mailbox_.self() != 0) return;
  if (errors_ + warnings_ == 0) return log("the check found no mistakes");
  log("the check found {} and {}", counted(errors_, "error"), counted(warnings_, "warning"));
}

}  // namespace weft::check
