#include "core/profile/job_profile.hpp"

#include <algorithm>

#include "datatypes/text.hpp"

namespace weft::profile {
namespace {

// Their offsets fit in one command line.
constexpr std::size_t most_resolved_sites = 8000;

// The lightest sites of a program with very many are known by their offsets alone.
std::map<CallSite, SourceLine> resolve_sites(const std::vector<RankProfile>& ranks) {
  std::map<CallSite, Nanos> times;
  for (const RankProfile& rank : ranks) {
    for (std::size_t site = 0; site < rank.sites.size(); ++site)
      times[rank.sites[site]] += rank.totals[site].time;
  }
  std::map<CallSite, SourceLine> lines;
  std::vector<CallSite> heaviest;
  for (const auto& [site, time] : times) {
    heaviest.push_back(site);
    lines[site].place = text("{}+{:#x}", site.file, site.offset);
  }
  if (heaviest.size() > most_resolved_sites) {
    std::ranges::sort(heaviest, std::greater(), [&](const CallSite& site) { return times[site]; });
    heaviest.resize(most_resolved_sites);
  }
  const std::vector<SourceLine> found = find_source_lines(heaviest);
  for (std::size_t index = 0; index < found.size(); ++index) lines[heaviest[index]] = found[index];
  return lines;
}

}  // namespace

std::string JobSite::where() const {
  std::string words = source.place.substr(source.place.rfind('/') + 1);
  if (words.empty()) return "an unknown place";
  if (!source.function.empty())
    words += text(" ({})", source.function.substr(0, source.function.find('(', 1)));
  return words;
}

JobProfile::JobProfile(std::vector<RankProfile> profiles) : ranks(std::move(profiles)) {
  std::ranges::sort(ranks, {}, [](const RankProfile& rank) { return rank.header.rank; });
  const std::map<CallSite, SourceLine> lines = resolve_sites(ranks);
  // A compiler may make several calls of one line.
  std::map<std::pair<std::string, std::string>, std::size_t> by_line;
  for (const RankProfile& rank : ranks) {
    for (std::size_t id = 0; id < rank.sites.size(); ++id) {
      const std::string call = rank.sites[id].call.empty() ? "MPI" : rank.sites[id].call;
      const SourceLine& source = lines.at(rank.sites[id]);
      const auto [place, is_new] = by_line.try_emplace({call, source.place}, sites.size());
      if (is_new) sites.push_back({call, source});
      places_[rank.header.rank].push_back(place->second);
      const SiteTotals& totals = rank.totals[id];
      sites[place->second].totals += totals;
      if (totals.waiting > 0) sites[place->second].waiting[rank.header.rank] += totals.waiting;
    }
    total += rank.total();
    measured += rank.header.measured;
  }
}

const JobSite& JobProfile::site_of(const RankProfile& rank, SiteId site) const {
  return sites[places_.at(rank.header.rank).at(site)];
}

}  // namespace weft::profile
