#include "core/check/findings.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "core/base/error.hpp"
#include "core/base/words.hpp"

namespace weft::check {
namespace {

constexpr const char* mistake_names[] = {
    "type-mismatch",   "byte-mismatch",   "collective-mismatch", "buffer-changed", "buffer-overlap",
    "unmapped-buffer", "buffering",       "synchronization",     "rma-conflict",   "rma-assertion",
    "open-epoch",      "pending-request", "unreceived-message",  "leak",           "mixed-sessions",
    "thread-level"};
static_assert(std::size(mistake_names) == static_cast<std::size_t>(Mistake::thread_level) + 1);

}  // namespace

std::string_view name_of(Mistake mistake) {
  return mistake_names[static_cast<std::size_t>(mistake)];
}

Suppressions::Suppressions(std::span<const std::string> entries) {
  for (const std::string_view entry : entries) {
    const std::size_t colon = entry.find(':');
    const std::string kind(trim(entry.substr(0, colon)));
    if (trim(entry).empty()) continue;
    // "libhdf5" also means libhdf5_openmpi.so.103.
    const std::string library =
        text("{}*", colon == std::string_view::npos ? "" : trim(entry.substr(colon + 1)));
    const std::size_t before = rules_.size();
    std::string kinds;
    for (std::size_t index = 0; index < std::size(mistake_names); ++index) {
      kinds += text("{}{}", index == 0 ? "" : ", ", mistake_names[index]);
      if (fnmatch(kind.c_str(), mistake_names[index], 0) == 0)
        rules_.push_back({static_cast<Mistake>(index), library});
    }
    if (rules_.size() == before) {
      fail(ErrorClass::arg, "WEFT_CHECK_SUPPRESS has {:?}, which is none of the kinds {}", kind,
           kinds);
    }
  }
}

bool Suppressions::cover(Mistake mistake, std::string_view file) const {
  return std::ranges::any_of(rules_, [&](const Rule& rule) {
    if (rule.mistake != mistake) return false;
    const bool by_path = rule.library.find('/') != std::string::npos;
    const std::string name(by_path ? file : file.substr(file.rfind('/') + 1));
    return fnmatch(rule.library.c_str(), name.c_str(), 0) == 0;
  });
}

}  // namespace weft::check
