#include "tools/weftrun/layout.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>

#include "core/base/words.hpp"
#include "tools/common/program.hpp"
#include "tools/weftrun/hosts.hpp"

namespace weft::weftrun {
namespace {

constexpr std::array<std::string_view, 7> levels{"hwthread", "core", "l1cache", "l2cache",
                                                 "l3cache",  "numa", "socket"};
// What weftrun allows in any case.
constexpr std::array<std::string_view, 4> idle_qualifiers{"overload-allowed", "if-supported",
                                                          "oversubscribe", "span"};

// An option's value, as the parts between its colons and commas.
class Parts {
 public:
  Parts(std::string_view option, std::string_view value) : option_(option), value_(value) {
    std::ranges::replace(lower_, ',', ':');
    parts_ = split(lower_, ':');
  }

  bool take(std::string_view word) {
    return next_ < parts_.size() && parts_[next_] == word && ++next_ > 0;
  }
  int amount(std::string_view what) { return parse_amount(option_, next(), what); }

  std::string level(std::string_view other_words) {
    if (take("package")) return "socket";
    const std::string_view word = next();
    if (std::ranges::count(levels, word) == 0) {
      refuse(text("accepted: core, {}, hwthread, l1cache, l2cache, l3cache, numa, socket",
                  other_words));
    }
    return std::string(word);
  }

  // Open MPI writes the cores of a rank as PE=N, and MPICH as a bare N.
  void read_qualifiers(Layout& layout) {
    while (next_ < parts_.size()) {
      const std::string_view word = next();
      const std::string_view number = word.starts_with("pe=") ? word.substr(3) : word;
      if (number != word || parse_integer(word)) {
        layout.cores_each = parse_amount(option_, number, "cores");
      } else if (word == "hwtcpus" || word == "corecpus") {
        layout.threads_are_cores = word == "hwtcpus";
      } else if (std::ranges::count(idle_qualifiers, word) == 0) {
        refuse("after the level may come PE=N or a number of cores");
      }
    }
  }

 private:
  std::string_view next() { return next_ < parts_.size() ? parts_[next_++] : ""; }
  [[noreturn]] void refuse(std::string_view advice) const {
    fail(ErrorClass::arg, "{} {} is not valid; {}", option_, shell_line({value_}), advice);
  }

  std::string_view option_;
  std::string value_;
  std::string lower_ = boost::to_lower_copy(value_);
  std::vector<std::string_view> parts_;
  std::size_t next_ = 0;
};

}  // namespace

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
  if (!parts.take("")) bind_to = parts.take("none") ? "none" : parts.level("none");
  parts.read_qualifiers(*this);
}

void Layout::read_mapping(std::string_view value) {
  Parts parts("--map-by", value);
  mapped |= !value.starts_with(':');
  const int per_resource = parts.take("ppr") ? parts.amount("ranks") : 0;
  if (parts.take("node")) {
    if (per_resource > 0) ranks_per_host = per_resource;
    hosts_in_turn = per_resource == 0;
  } else if (per_resource > 0 || !(parts.take("slot") || parts.take(""))) {
    map_by = parts.level("node, slot, ppr:N:LEVEL");
    ranks_in_turn = per_resource;
  }
  parts.read_qualifiers(*this);
}

}  // namespace weft::weftrun
