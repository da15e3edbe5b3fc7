#include "tools/weftrun/layout.hpp"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include "core/base/words.hpp"
#include "core/runtime/cpus.hpp"
#include "tools/common/program.hpp"
#include "tools/weftrun/cpu_lists.hpp"

namespace weft::weftrun {
namespace {

constexpr std::string_view levels = "hwthread core l1cache l2cache l3cache numa socket package";

// An option's value, as the parts between its colons and commas.
class Parts {
 public:
  Parts(std::string_view option, std::string_view value) : option_(option), value_(value) {
    for (const std::string_view part : split(value, ':')) {
      if (part.empty() || value_of(part, "pe-list=") || value_of(part, "file=")) {
        parts_.push_back(part);
      } else {
        std::ranges::copy(split(part, ','), std::back_inserter(parts_));
      }
    }
  }

  bool at_end() const { return next_ == parts_.size(); }
  bool take(std::string_view word) {
    return !at_end() && boost::iequals(parts_[next_], word) && ++next_ > 0;
  }
  bool next_has_value() const { return !at_end() && parts_[next_].find('=') != std::string::npos; }
  int amount(std::string_view what) { return parse_amount(option_, next(), what); }

  std::string level(std::string_view other_words) {
    std::string word(next());
    // MPICH also names a cache by what it holds: l1dcache, l2ucache.
    if (word.ends_with("dcache") || word.ends_with("ucache")) word.erase(word.size() - 6, 1);
    const std::string_view found = match_keyword(word, levels);
    if (!found.empty()) return std::string(found == "package" ? "socket" : found);
    for (const char* device : {"pci", "gpu", "ib", "en", "eth", "hfi", "dist"}) {
      if (word.starts_with(device))
        refuse("weftrun does not look for devices; name their cores with --cpu-list or --rankfile");
    }
    refuse(
        text("accepted: core, {}, hwthread, l1cache, l2cache, l3cache, numa, socket", other_words));
  }

  // Open MPI writes the cores of a rank as PE=N, and MPICH as a bare N.
  void read_qualifiers(Layout& layout) {
    while (!at_end()) {
      const std::string_view word = next();
      if (const auto number = value_of(word, "pe="); number || parse_integer(word)) {
        layout.cores_each = parse_amount(option_, number.value_or(word), "cores");
      } else if (const auto list = value_of(word, "pe-list=")) {
        layout.read_cpu_list(*list);
      } else if (const auto file = value_of(word, "file=")) {
        layout.file = *file;
      } else {
        read_switch(word, layout);
      }
    }
  }

  [[noreturn]] void refuse(std::string_view advice) const {
    fail(ErrorClass::arg, "{} {} is not valid; {}", option_, shell_line({std::string(value_)}),
         advice);
  }

 private:
  static std::optional<std::string_view> value_of(std::string_view part, std::string_view key) {
    return boost::istarts_with(part, key) ? std::optional(part.substr(key.size())) : std::nullopt;
  }

  // Those that are not acted on say what weftrun does in any case.
  void read_switch(std::string_view word, Layout& layout) const {
    const std::string_view found =
        match_keyword(word,
                      "hwtcpus corecpus ordered span nolocal oversubscribe nooversubscribe "
                      "overload-allowed if-supported noinherit");
    if (found.empty()) {
      refuse(
          "after the level may come PE=N, a number of cores, PE-LIST=, FILE=, ORDERED, SPAN, "
          "HWTCPUS, NOLOCAL or NOOVERSUBSCRIBE");
    }
    if (found.ends_with("cpus")) layout.threads_are_cores = found == "hwtcpus";
    if (found.ends_with("oversubscribe")) layout.within_slots = found != "oversubscribe";
    layout.ordered |= found == "ordered";
    layout.balanced |= found == "span";
    layout.skips_this_host |= found == "nolocal";
  }

  std::string_view next() { return at_end() ? "" : parts_[next_++]; }

  std::string_view option_;
  std::string_view value_;
  std::vector<std::string_view> parts_;
  std::size_t next_ = 0;
};

}  // namespace

std::string_view match_keyword(std::string_view word, std::string_view keywords) {
  std::vector<std::string_view> begun;
  for (const std::string_view keyword : words_of(keywords)) {
    if (boost::iequals(keyword, word)) return keyword;
    if (boost::istarts_with(keyword, word)) begun.push_back(keyword);
  }
  return begun.size() == 1 && !word.empty() ? begun.front() : "";
}

int parse_amount(std::string_view option, std::string_view value, std::string_view what) {
  const std::int64_t amount = parse_integer(value).value_or(0);
  if (amount < 1 || amount > max_ranks) {
    fail(ErrorClass::arg, "{} {} is not a number of {} from 1 to {}", option,
         shell_line({std::string(value)}), what, max_ranks);
  }
  return static_cast<int>(amount);
}

void Layout::read_binding(std::string_view value) {
  Parts parts("--bind-to", value);
  slots.clear();
  if (parts.take("user")) {
    bind_to = "user";
    for (const std::string_view cpus : split(value.substr(value.find(':') + 1), ',')) {
      std::ranges::replace(slots.emplace_back(cpus), '+', ',');
      if (!parse_ranges(slots.back(), CpuMask::max_cpus)) slots.clear();
      if (slots.empty()) break;
    }
    if (slots.empty()) parts.refuse("write each rank's CPUs as in user:0+2,1+3");
    return;
  }
  if (parts.take("none") || parts.take("board") || parts.take("machine") ||
      parts.take("cpu-list") || parts.take("cpulist")) {
    bind_to = "none";
  } else if (parts.take("rr")) {
    bind_to = "rr";
  } else if (!parts.take("")) {
    bind_to = parts.level("none, rr, user:LIST, cpu-list");
  }
  parts.read_qualifiers(*this);
}

void Layout::read_mapping(std::string_view value) {
  Parts parts("--map-by", value);
  mapped |= !value.starts_with(':');
  const int per_resource = parts.take("ppr") ? parts.amount("ranks") : 0;
  if (parts.take("node") || parts.take("board") || parts.take("machine")) {
    if (per_resource > 0) ranks_per_host = per_resource;
    hosts_in_turn = per_resource == 0 && boost::istarts_with(value, "node");
  } else if (per_resource == 0 && parts.take("seq")) {
    sequential = true;
  } else if (per_resource == 0 && parts.take("rankfile")) {
    by_rank_file = true;
  } else if (per_resource > 0 ||
             !(parts.take("slot") || parts.take("") || parts.next_has_value())) {
    map_by = parts.level("node, slot, ppr:N:LEVEL, seq, rankfile, pe-list=LIST");
    ranks_in_turn = per_resource;
  }
  parts.read_qualifiers(*this);
  if (by_rank_file && file.empty()) parts.refuse("write rankfile:file=PATH");
}

void Layout::read_ranking(std::string_view value) {
  Parts parts("--rank-by", value);
  rank_by.clear();
  for (const char* word : {"slot", "node", "fill", "span"}) {
    if (rank_by.empty() && parts.take(word)) rank_by = word;
  }
  if (rank_by.empty())
    rank_by = parts.take("board") ? "slot" : parts.level("slot, node, fill, span");
  if (parts.take("fill") || rank_by == "core" || rank_by == "hwthread") rank_by = "fill";
  if (parts.take("span")) rank_by = "span";
  if (!parts.at_end()) parts.refuse("after the level may come FILL or SPAN");
}

void Layout::read_cpu_list(std::string_view value) {
  const auto list = parse_ranges(value, CpuMask::max_cpus);
  if (!list)
    fail(ErrorClass::arg, "{} is not a list of cores such as 0-3,8",
         shell_line({std::string(value)}));
  cpu_list = *list;
}

}  // namespace weft::weftrun
