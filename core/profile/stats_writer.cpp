#include "core/profile/stats_writer.hpp"

#include <algorithm>

#include "core/base/words.hpp"
#include "core/profile/late_ranks.hpp"
#include "core/watch/report_writer.hpp"
#include "datatypes/text.hpp"

namespace weft::profile {
namespace {

constexpr std::size_t most_site_rows = 10;
constexpr std::size_t most_site_sentences = 3;
constexpr std::size_t most_named_ranks = 2;
// In percent: of a site's waiting, for a rank to be named; of the job's time, for a sentence.
constexpr double least_share_of_waiting = 15;
constexpr double least_share_of_job = 2;
// In percent of the mean.
constexpr double notable_excess = 10;

double percent(Nanos part, Nanos whole) {
  return whole > 0 ? 100 * static_cast<double>(part) / static_cast<double>(whole) : 0;
}

struct HeavySite {
  const JobSite* site;
  std::vector<LateRank> late;
};

std::vector<HeavySite> find_heavy_sites(const JobProfile& job) {
  std::vector<HeavySite> heavy;
  for (const JobSite& site : job.sites) {
    if (site.totals.calls > 0) heavy.push_back({&site, {}});
  }
  std::ranges::stable_sort(heavy, std::greater(),
                           [](const HeavySite& each) { return each.site->totals.time; });
  heavy.resize(std::min(heavy.size(), most_site_rows));
  const LateRanks late_ranks(job);
  for (HeavySite& each : heavy) {
    each.late = late_ranks.at(*each.site);
    std::erase_if(each.late, [&](const LateRank& late) {
      return percent(late.waiting, each.site->totals.waiting) < least_share_of_waiting;
    });
    each.late.resize(std::min(each.late.size(), most_named_ranks));
  }
  return heavy;
}

std::vector<std::string> write_site_table(const std::vector<HeavySite>& heavy) {
  std::vector<std::string> causes;
  std::size_t call_width = 4;
  std::size_t cause_width = 9;
  for (const auto& [site, late] : heavy) {
    std::string& cause = causes.emplace_back(late.empty() ? "-" : "");
    for (const LateRank& each : late) {
      cause += text("{}rank {} ({:.0f}%)", cause.empty() ? "" : ", ", each.rank,
                    percent(each.waiting, site->totals.waiting));
    }
    call_width = std::max(call_width, site->call.size());
    cause_width = std::max(cause_width, cause.size());
  }
  const auto row = [&](std::string_view call, const std::string& figures, std::string_view cause,
                       std::string_view place) {
    return text("  {:<{}} {}  {:<{}}  {}", call, call_width, figures, cause, cause_width, place);
  };
  std::vector<std::string> lines{
      "heaviest call sites, in seconds summed over the ranks:",
      row("call", text("{:>10} {:>10} {:>10}", "calls", "waiting", "transfer"), "waits for",
          "called from")};
  for (std::size_t index = 0; index < heavy.size(); ++index) {
    const JobSite& site = *heavy[index].site;
    const std::string figures =
        text("{:>10} {:>10.3f} {:>10.3f}", site.totals.calls, in_seconds(site.totals.waiting),
             in_seconds(site.totals.transfer()));
    lines.push_back(row(site.call, figures, causes[index], printable(site.where())));
  }
  return lines;
}

// "Ranks 0,2 wait", without those that hardly do.
std::string who_waits(const std::map<int, Nanos>& waiting, bool polls) {
  Nanos most = 0;
  for (const auto& [rank, time] : waiting) most = std::max(most, time);
  std::vector<int> ranks;
  for (const auto& [rank, time] : waiting) {
    if (time >= most / 10) ranks.push_back(rank);
  }
  return text("R{} {}{}", list_ranks(ranks).substr(1), polls ? "poll" : "wait",
              ranks.size() == 1 ? "s" : "");
}

std::string explain_waiting(const HeavySite& heavy, Nanos measured) {
  const JobSite& site = *heavy.site;
  const bool polls = site.totals.vain_polls > 0;
  const std::string place = text("in {} at {}", site.call, printable(site.where()));
  const double share = percent(site.totals.waiting, measured);
  if (heavy.late.empty()) {
    return text("{} {}, for no rank in particular: {:.0f}% of the time.",
                who_waits(site.waiting, polls), place, share);
  }
  std::map<int, Nanos> waiters;
  std::string causes;
  for (const LateRank& late : heavy.late) {
    for (const auto& [rank, time] : late.waiters) waiters[rank] += time;
    causes += text("{}rank {}", causes.empty() ? "" : " and ", late.rank);
  }
  return text("{} for {} {}: {:.0f}% of the time.", who_waits(waiters, polls), causes, place,
              share);
}

std::string explain_computing(const JobProfile& job) {
  const auto computing = [](const RankProfile& rank) {
    return rank.header.measured - rank.total().time;
  };
  const RankProfile& busiest = *std::ranges::max_element(job.ranks, {}, computing);
  const Nanos mean = (job.measured - job.total.time) / std::ssize(job.ranks);
  const Nanos excess = computing(busiest) - mean;
  if (percent(excess, mean) < notable_excess ||
      percent(excess, busiest.header.measured) < least_share_of_job) {
    return {};
  }
  return text("Rank {} computes longest: {:.3f} s, against a mean of {:.3f} s.",
              busiest.header.rank, in_seconds(computing(busiest)), in_seconds(mean));
}

std::string explain_transfer(const JobProfile& job) {
  const auto transfer = [](const JobSite& site) { return site.totals.transfer(); };
  const auto site = std::ranges::max_element(job.sites, {}, transfer);
  if (site == job.sites.end() || percent(transfer(*site), job.measured) < least_share_of_job)
    return {};
  return text("Transfer takes longest in {} at {}: {:.0f}% of the time, at {:.1f} us a call.",
              site->call, printable(site->where()), percent(transfer(*site), job.measured),
              1e6 * in_seconds(transfer(*site)) / static_cast<double>(site->totals.calls));
}

std::string explain_missing_ranks(const JobProfile& job) {
  std::vector<int> missing;
  auto next = job.ranks.begin();
  for (int rank = 0; rank < job.job_size(); ++rank) {
    if (next != job.ranks.end() && next->header.rank == rank) {
      ++next;
    } else {
      missing.push_back(rank);
    }
  }
  return missing.empty() ? "" : text("There are no figures from {}.", list_ranks(missing));
}

std::string explain_pauses(const JobProfile& job) {
  Nanos paused = 0;
  for (const RankProfile& rank : job.ranks) paused += rank.header.paused;
  if (paused == 0) return {};
  return text("MPI_Pcontrol left out {:.3f} s of each rank, on average.",
              in_seconds(paused / std::ssize(job.ranks)));
}

}  // namespace

Stats write_stats(const JobProfile& job) {
  std::vector<HeavySite> heavy = find_heavy_sites(job);
  Stats stats;
  if (!heavy.empty()) stats.table = write_site_table(heavy);

  std::vector<std::string>& sentences = stats.sentences;
  sentences.push_back(
      text("MPI takes {:.0f}% of the time: {:.0f}% is waiting, and {:.0f}% is transfer.",
           percent(job.total.time, job.measured), percent(job.total.waiting, job.measured),
           percent(job.total.transfer(), job.measured)));
  std::ranges::stable_sort(heavy, std::greater(),
                           [](const HeavySite& each) { return each.site->totals.waiting; });
  heavy.resize(std::min(heavy.size(), most_site_sentences));
  for (const HeavySite& each : heavy) {
    if (percent(each.site->totals.waiting, job.measured) >= least_share_of_job)
      sentences.push_back(explain_waiting(each, job.measured));
  }
  for (const auto explain :
       {explain_computing, explain_transfer, explain_pauses, explain_missing_ranks}) {
    if (std::string sentence = explain(job); !sentence.empty())
      sentences.push_back(std::move(sentence));
  }
  return stats;
}

}  // namespace weft::profile
