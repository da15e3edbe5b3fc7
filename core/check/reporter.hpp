#pragma once

#include <atomic>
#include <deque>
#include <set>
#include <tuple>

#include "core/check/findings.hpp"
#include "core/check/mailbox.hpp"

namespace weft::check {

inline constexpr int status_mistakes = 123;

// Prints each finding once for the job. Rank 0 does that for all ranks; one that gets no answer
// from it prints for itself.
class Reporter {
 public:
  using Abort = void (*)(int status, std::string_view reason);

  Reporter(Mailbox& mailbox, const Sites& sites, Abort abort);

  bool is_suppressed(Mistake mistake, SiteId site) const {
    return suppressions_.cover(mistake, sites_[site].file);
  }
  // False if such a finding has been made before, or is suppressed.
  bool wants(Mistake mistake, Place place, Place other) const;

  // It does not wait.
  void add(const Finding& finding);
  // The sentence has `first_place` and `second_place` for the two sides.
  template <class... Args>
  void add(Mistake mistake, Place place, Place other, fmt::format_string<const Args&...> sentence,
           const Args&... arguments) {
    if (wants(mistake, place, other)) add({mistake, place, other, text(sentence, arguments...)});
  }

  // Runs `sequel` once this rank's findings are printed, so that they come before their effects.
  void after_printing(std::function<void()> sequel);
  // Waits for the same. `patient` says that rank 0 is sure to answer.
  void settle(bool patient = false);

  // It needs no lock.
  bool has_errors() const { return has_errors_; }
  bool has_printed_errors() const { return errors_ > 0; }
  void print_summary();

 private:
  using Key = std::tuple<Mistake, SiteId, SiteId>;
  static Key key_of(Mistake mistake, Place place, Place other);

  void print(const Finding& finding);
  const std::string& location_of(SiteId site);
  void run_sequels();

  Mailbox& mailbox_;
  const Sites& sites_;
  const Abort abort_;
  const Suppressions suppressions_;
  std::set<Key> known_;
  std::map<SiteId, std::string> locations_;
  std::deque<Finding> unprinted_;  // rank 0 answers in order
  std::size_t given_up_ = 0;       // findings whose answers are no longer awaited
  std::vector<std::function<void()>> sequels_;
  std::atomic<bool> has_errors_ = false;
  int errors_ = 0;
  int warnings_ = 0;
};

}  // namespace weft::check
