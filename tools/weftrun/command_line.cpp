#include "tools/weftrun/command_line.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "core/base/words.hpp"
#include "tools/weftrun/option_table.hpp"

namespace weft::weftrun {
namespace {

std::string_view without_dashes(std::string_view name) {
  return name.substr(name.starts_with("--") ? 2 : 1);
}

// Throws if the option is unknown or refused.
const OptionRow& row_of(const std::string& given) {
  const std::string_view name = without_dashes(given);
  std::vector<std::string_view> accepted;
  for (const OptionSection& section : option_table()) {
    for (const OptionRow& row : section.rows) {
      for (const std::string_view known : words_of(row.names)) {
        if (!section.refused) accepted.push_back(without_dashes(known));
        if (without_dashes(known) != name) continue;
        if (section.refused) fail(ErrorClass::arg, "{} is refused: {}", given, row.help);
        return row;
      }
    }
  }
  const auto meant = nearest(name, accepted);
  fail(ErrorClass::arg, "{} is not an option; {}", given,
       meant ? text("did you mean {}{}?", meant->size() > 1 ? "--" : "-", *meant)
             : "see weftrun --help");
}

// MPI launchers take any option with one dash or two, and some values are two words, so no common
// parser fits. What follows the program's name is the program's.
void take_options(OptionReader& reader) {
  auto& words = reader.words;
  const auto take = [&words](const std::string& option, const char* what) {
    if (words.empty()) fail(ErrorClass::arg, "{} needs {}", option, what);
    std::string word = std::move(words.front());
    words.pop_front();
    return word;
  };
  while (!words.empty() && words.front().starts_with('-') &&
         reader.request == OptionReader::Request::job) {
    std::string word = take("", "");
    if (word == "--") break;
    if (word.starts_with("-n") && parse_integer(word.substr(2))) word.insert(2, "=");
    const std::string given = word.substr(0, word.find('='));
    const OptionRow& row = row_of(given);
    std::string value;
    if (given != word) {
      if (row.value.empty()) fail(ErrorClass::arg, "{} takes no value", given);
      value = word.substr(given.size() + 1);
    } else if (!row.value.empty()) {
      value = take(given, "a value");
    }
    if (words_of(row.value).size() == 2 && value.find('=') == std::string::npos)
      value += '=' + take(given, "a name and a value");
    if (row.take != nullptr) row.take(reader, value);
  }
}

std::string names_of(const OptionRow& row, const char* separator) {
  return boost::replace_all_copy(std::string(row.names), " ", separator);
}

// Breaks lines between words, and indents each.
std::string wrapped(std::string_view paragraph, std::size_t indent) {
  constexpr std::size_t width = 100;
  std::string lines;
  std::size_t column = width;
  for (const std::string_view word : words_of(paragraph)) {
    const bool fits = column + 1 + word.size() <= width;
    lines += text("{}{}", fits ? " " : '\n' + std::string(indent, ' '), word);
    column = (fits ? column + 1 : indent) + word.size();
  }
  return lines;
}

std::string help_text() {
  std::string help =
      "Starts an MPI job on Weft, whichever MPI its programs were built for.\n"
      "Usage: weftrun [OPTION...] PROGRAM [ARGUMENT...] [: [OPTION...] PROGRAM ...]\n\n"
      "Each option takes one dash or two.";
  for (const OptionSection& section : option_table()) {
    help += text("\n\n{}:", section.title);
    for (const OptionRow& row : section.rows) {
      help += wrapped(text("{} {}", names_of(row, ", "), row.value), 2);
      help += wrapped(row.help, 24);
    }
  }
  return help;
}

std::string manual_page() {
  std::string page =
      "# The options of `weftrun`\n\n"
      "Each option takes one dash or two. [Running programs](running.md) explains them. This page\n"
      "is the output of `weftrun --help-markdown`.";
  for (const OptionSection& section : option_table()) {
    page += text("\n\n## {}\n\n| Option | Value | {} |\n|---|---|---|", section.title,
                 section.refused ? "Reason" : "Meaning");
    for (const OptionRow& row : section.rows) {
      const std::string value = row.value.empty() ? "" : text("`{}`", row.value);
      page += text("\n| `{}` | {} | {} |", names_of(row, "`, `"),
                   boost::replace_all_copy(value, "|", "\\|"), row.help);
    }
  }
  return page;
}

// Scripts choose their flags by the names on the second line.
constexpr const char* version_text =
    "weftrun (Weft) " WEFT_VERSION "\nIt takes the options of Open MPI and of MPICH's HYDRA.";

}  // namespace

std::optional<Options> parse_options(const Command& arguments) {
  using Request = OptionReader::Request;
  OptionReader reader(arguments);
  while (reader.next_segment()) {
    take_options(reader);
    if (reader.request != Request::job) {
      print_line(reader.request == Request::help     ? help_text()
                 : reader.request == Request::manual ? manual_page()
                                                     : version_text);
      return std::nullopt;
    }
    reader.end_segment();
  }
  return reader.finish();
}

}  // namespace weft::weftrun
