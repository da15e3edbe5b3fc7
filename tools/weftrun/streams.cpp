#include "tools/weftrun/streams.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <ctime>

#include "core/base/machine.hpp"
#include "core/base/words.hpp"
#include "tools/common/program.hpp"
#include "tools/weftrun/cpu_lists.hpp"
#include "tools/weftrun/layout.hpp"

namespace weft::weftrun {
namespace {

std::string as_pattern(std::string_view plain) {
  return boost::replace_all_copy(std::string(plain), "%", "%%");
}

// Removes a qualifier such as ":nocopy" from the end of `value`.
bool take_qualifier(std::string_view& value, std::string_view qualifier) {
  const std::size_t mark = value.find_last_of(":,");
  if (mark == std::string_view::npos || value.size() - mark - 1 != qualifier.size() ||
      match_keyword(value.substr(mark + 1), qualifier).empty())
    return false;
  value = value.substr(0, mark);
  return true;
}

// Open MPI's files: a folder for each rank, or two files with the rank in their names.
void send_to_files(Streams& streams, std::string_view value, bool in_folders) {
  std::string_view job = "/1";
  streams.copied = true;
  for (std::size_t before = 0; std::exchange(before, value.size()) != value.size();) {
    if (take_qualifier(value, "nocopy")) streams.copied = false;
    if (take_qualifier(value, "copy")) streams.copied = true;
    if (take_qualifier(value, "nojobid")) job = "";
    if (take_qualifier(value, "raw")) streams.raw = true;
  }
  if (value.empty()) fail(ErrorClass::arg, "the name for the ranks' output files is empty");
  const std::string start = absolute_pattern(as_pattern(value));
  streams.output_file = in_folders ? text("{}{}/rank.%R/stdout", start, job) : start + ".1.%R.out";
  streams.error_file = in_folders ? text("{}{}/rank.%R/stderr", start, job) : start + ".1.%R.err";
}

std::string date_and_time() {
  const std::time_t now = std::time(nullptr);
  std::array<char, 32> line{};
  return {ctime_r(&now, line.data()), 24};  // without its line end
}

std::string field_of(char letter, const Origin& origin) {
  switch (letter) {
    case 'r':
      return std::to_string(origin.rank);
    case 'R':
      return text("{:0{}}", origin.rank, std::to_string(origin.job_size).size());
    case 'h':
      return this_machine().nodename;
    case 't':
      return std::to_string(origin.seconds);
    case 'T':
      return date_and_time();
    case 's':
      return origin.stream;
    case 'P':
      return std::to_string(origin.process);
    case 'g':
    case 'p':
      return "0";
    case '%':
      return "%";
    default:
      return "";
  }
}

}  // namespace

void Streams::read_input(std::string_view value) {
  input_to_all = value == "all";
  input_ranks.clear();
  if (input_to_all || value == "none") return;
  const auto ranks = parse_ranges(value, max_ranks);
  if (!ranks)
    fail(ErrorClass::arg, "--stdin {} is not a rank, all or none",
         shell_line({std::string(value)}));
  input_ranks = *ranks;
}

void Streams::read_directives(std::string_view value) {
  bool uncopied = false;
  for (std::string_view directive : split(value, ',')) {
    const std::size_t sign = directive.find('=');
    if (sign == std::string_view::npos) {
      raw |= take_qualifier(directive, "raw") || directive == ":raw";
      uncopied |= take_qualifier(directive, "nocopy");
      if (directive.empty()) continue;
    }
    const std::string_view found = match_keyword(
        directive.substr(0, sign), sign == std::string_view::npos
                                       ? "tag tag-detailed tag-fullname rank timestamp xml "
                                         "merge-stderr-to-stdout raw nocopy"
                                       : "directory filename");
    if (found.empty()) {
      fail(ErrorClass::arg,
           "--output {} is not valid; accepted: tag, tag-detailed, tag-fullname, rank, timestamp, "
           "xml, merge-stderr-to-stdout, raw, dir=FOLDER, file=NAME, nocopy",
           shell_line({std::string(directive)}));
    }
    if (sign != std::string_view::npos)
      send_to_files(*this, directive.substr(sign + 1), found == "directory");
    if (found == "tag" || found == "tag-fullname") tags = Tags::rank_and_stream;
    if (found == "tag-detailed") prefix = "[1,%r][%h:%P]<%s>: ";
    if (found == "rank") prefix = "[%r]<%s>: ";
    timestamps |= found == "timestamp";
    xml |= found == "xml";
    merged |= found.starts_with("merge");
    raw |= found == "raw";
    uncopied |= found == "nocopy";
  }
  copied &= !uncopied;
}

void Streams::read_folder(std::string_view value) { send_to_files(*this, value, true); }

void Streams::check_ranks(int job_size) const {
  for (const int rank : input_ranks) {
    if (rank >= job_size) fail(ErrorClass::arg, "--stdin names rank {}, which the job lacks", rank);
  }
  if (only_rank >= job_size)
    fail(ErrorClass::arg, "-output-from names rank {}, which the job lacks", only_rank);
}

// In the forms of MPICH's and Open MPI's launchers, which scripts parse.
std::string Streams::line_prefix() const {
  std::string tag = prefix;
  if (tag.empty() && tags != Tags::none) tag = tags == Tags::rank ? "[%r] " : "[1,%r]<%s>:";
  if (!timestamps) return tag;
  return "%T" + (tag.empty() ? "<%s>:" : tag);
}

bool Streams::reads_input(int rank) const {
  return input_to_all || std::ranges::count(input_ranks, rank) > 0;
}

std::string expand(std::string_view pattern, const Origin& origin) {
  std::string expanded;
  for (std::size_t next = 0; next < pattern.size(); ++next) {
    if (pattern[next] == '%' && next + 1 < pattern.size()) {
      expanded += field_of(pattern[++next], origin);
    } else {
      expanded += pattern[next];
    }
  }
  return expanded;
}

std::string checked_pattern(std::string_view option, std::string_view pattern) {
  for (auto at = pattern.find('%'); at != std::string_view::npos; at = pattern.find('%', at + 2)) {
    if (at + 1 == pattern.size() ||
        std::string_view("rhtgp%").find(pattern[at + 1]) == std::string_view::npos) {
      fail(ErrorClass::arg, "{} {} has the unknown field {}; accepted: %r, %h, %t, %g, %p, %%",
           option, shell_line({std::string(pattern)}), pattern.substr(at, 2));
    }
  }
  return std::string(pattern);
}

std::string absolute_pattern(const std::string& pattern) {
  return std::filesystem::path(as_pattern(std::filesystem::current_path().native())) / pattern;
}

bool has_field(std::string_view pattern, std::string_view letters) {
  for (auto at = pattern.find('%'); at != std::string_view::npos; at = pattern.find('%', at + 2)) {
    if (pattern.substr(at + 1, 1).find_first_of(letters) == 0) return true;
  }
  return false;
}

}  // namespace weft::weftrun
