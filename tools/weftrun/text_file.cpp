#include "tools/weftrun/text_file.hpp"

#include <cerrno>
#include <cstring>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/words.hpp"

namespace weft::weftrun {

std::vector<std::string> read_lines(const std::string& path, const char* what) {
  const std::optional<std::string> file = read_file(path);
  if (!file) fail(ErrorClass::arg, "cannot read {}{}: {}", what, path, std::strerror(errno));
  if (file->find('\0') != std::string::npos)
    fail(ErrorClass::arg, "{} is not plain text; save it as UTF-8", path);
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string_view contents = *file;
  if (contents.starts_with(byte_order_mark)) contents.remove_prefix(byte_order_mark.size());
  const auto lines = split(contents, contents.find('\n') == std::string_view::npos ? '\r' : '\n');
  return {lines.begin(), lines.end()};
}

}  // namespace weft::weftrun
