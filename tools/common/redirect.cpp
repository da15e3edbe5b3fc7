#include "tools/common/redirect.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <string>

#include "core/base/settings.hpp"
#include "core/base/words.hpp"
#include "tools/audit.h"
#include "tools/common/program.hpp"

namespace weft {
namespace {

// glibc skips, without a word, an audit module whose path is longer.
constexpr std::size_t max_audit_path = 254;

// With an audit module, glibc lays out thread-local storage before it has seen the program's
// libraries, and refuses those that need more than it has spare. What is spare comes out of every
// thread's stack, and this much still fits the smallest stack allowed.
constexpr int spare_thread_storage = 8192;

// Puts `first`, unless empty, at the front of a list variable, and removes what it `replaces`.
template <class Predicate>
void put_first(const char* variable, const std::string& first, Predicate replaces) {
  std::string list = first;
  for (const std::string_view entry : split(environment(variable), ':')) {
    if (!replaces(entry)) list += text("{}{}", list.empty() ? "" : ":", entry);
  }
  list.empty() ? unsetenv(variable) : setenv(variable, list.c_str(), 1);
}

// Keeps a value that the user has set.
void tune_glibc(std::string_view tunable, int value) {
  if (environment("GLIBC_TUNABLES").find(tunable) != std::string_view::npos) return;
  put_first("GLIBC_TUNABLES", text("{}={}", tunable, value),
            [](std::string_view) { return false; });
}

// GCC's ThreadSanitizer needs far more than that. A file names its libraries near its start.
bool needs_large_thread_storage(const std::string& file) {
  std::string start(64 << 10, '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return start.find(std::string_view("\0libtsan.so.", 12)) != std::string::npos;
}

// With an audit module, glibc's clean-up for memory checkers frees a block that malloc never gave.
// Without the clean-up, the stacks that glibc keeps of ended threads look like leaks.
void spare_valgrind(const std::vector<std::string>& files) {
  if (std::ranges::any_of(files, [](const auto& file) { return file.ends_with("/valgrind"); }))
    tune_glibc("glibc.pthread.stack_cache_size", 0);
  constexpr std::string_view option = "--run-libc-freeres=no";
  const std::string_view options = environment("VALGRIND_OPTS");
  if (options.find(option) == std::string_view::npos)
    setenv("VALGRIND_OPTS", text("{} {}", option, options).c_str(), 1);
}

}  // namespace

void redirect_to_weft(const std::vector<std::string>& files) {
  const std::string folder = vendor_folder();
  if (folder.find_first_of(":;") != std::string::npos) {
    fail(ErrorClass::other, "the loader cannot search {}, which has ':' or ';' in it; move Weft",
         folder);
  }
  put_first("LD_LIBRARY_PATH", folder, [&](std::string_view entry) { return entry == folder; });

  const bool audit = settings().audit && std::ranges::none_of(files, needs_large_thread_storage);
  const std::string module = audit ? folder + WEFT_AUDIT_MODULE : "";
  if (module.size() > max_audit_path) {
    fail(ErrorClass::other,
         "the path {} exceeds the loader's {} bytes; move Weft or set WEFT_AUDIT=0", module,
         max_audit_path);
  }
  put_first("LD_AUDIT", module,
            [](std::string_view entry) { return entry.ends_with(WEFT_AUDIT_MODULE); });
  if (!audit) return;
  tune_glibc("glibc.rtld.optional_static_tls", spare_thread_storage);
  spare_valgrind(files);
}

}  // namespace weft
