#include "tools/weftrun/text_file.hpp"

#include <cerrno>
#include <cstring>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/words.hpp"

namespace weft::weftrun {
namespace {

// Open MPI also has C's two kinds of comment. `in_comment` carries an open one to the next line.
std::string without_comments(std::string_view line, bool& in_comment) {
  std::string kept;
  while (!line.empty()) {
    if (line.starts_with(in_comment ? "*/" : "/*")) {
      in_comment = !in_comment;
      kept += ' ';
      line.remove_prefix(2);
      continue;
    }
    if (!in_comment && (line.starts_with('#') || line.starts_with("//"))) break;
    if (!in_comment) kept += line[0];
    line.remove_prefix(1);
  }
  return kept;
}

}  // namespace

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

std::vector<std::string> read_entries(const std::string& path, const char* what) {
  std::vector<std::string> lines = read_lines(path, what);
  bool in_comment = false;
  for (std::string& line : lines) line = without_comments(line, in_comment);
  if (in_comment) fail(ErrorClass::arg, "{} has a comment /* that is not closed", path);
  return lines;
}

}  // namespace weft::weftrun
