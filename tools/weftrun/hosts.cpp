#include "tools/weftrun/hosts.hpp"

#include <strings.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstring>
#include <map>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/machine.hpp"
#include "core/base/words.hpp"

namespace weft::weftrun {
namespace {

// The name reaches a remote shell's command line, where anything else could be taken as code.
bool is_host_name(std::string_view name) {
  const auto allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("._-@").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  return !name.empty() && !name.starts_with('-') && std::all_of(name.begin(), name.end(), allowed);
}

// Puts spaces around each ':' and '=', so that "a:2" and "a : 2" have the same words.
std::string spaced(std::string_view entry) {
  std::string result;
  for (const char letter : entry) {
    result += letter == ':' || letter == '=' ? text(" {} ", letter) : std::string(1, letter);
  }
  return result;
}

class HostCollector {
 public:
  // `where` names the entry in a message. A blank entry adds nothing.
  void add(std::string_view entry, const std::string& where) {
    const std::string padded = spaced(entry);
    const auto words = words_of(padded);
    if (words.empty()) return;
    const auto refuse = [&](std::string_view why) {
      std::string shown(entry.substr(0, 80));
      std::replace_if(
          shown.begin(), shown.end(), [](unsigned char letter) { return letter < ' '; }, ' ');
      fail(ErrorClass::arg, "{}: \"{}\" {}; write HOST, HOST:2 or HOST slots=2", where, shown, why);
    };
    if (!is_host_name(words[0])) refuse("does not begin with a host name or IPv4 address");
    std::optional<std::int64_t> slots;
    for (std::size_t next = 1; next < words.size(); next += 2) {
      const std::string_view key = words[next] == ":" ? "slots" : words[next++];
      if (next + 1 >= words.size() || (words[next] != "=" && words[next] != ":"))
        refuse("is not understood");
      const std::int64_t count = parse_integer(words[next + 1]).value_or(0);
      const bool is_ceiling = key == "max_slots" || key == "max-slots";  // never enforced
      if (!is_ceiling && key != "slots" && key != "cpu")
        refuse(text("has the unknown field {}", key));
      if (count < 1 || count > max_ranks) refuse(text("needs a count from 1 to {}", max_ranks));
      if (!is_ceiling && std::exchange(slots, count)) refuse("gives the slots twice");
    }
    total_ += slots.value_or(1);
    if (total_ > max_ranks) fail(ErrorClass::arg, "{}: there are over {} slots", where, max_ranks);
    const auto [place, is_new] = places_.emplace(words[0], hosts_.size());
    if (is_new) hosts_.push_back({place->first, 0});
    hosts_[place->second].slots += static_cast<int>(slots.value_or(1));
  }

  Hosts finish(std::string_view source) {
    if (hosts_.empty()) fail(ErrorClass::arg, "{} names no host", source);
    return std::move(hosts_);
  }

 private:
  Hosts hosts_;
  std::map<std::string, std::size_t> places_;
  std::int64_t total_ = 0;
};

}  // namespace

Hosts parse_host_list(std::string_view list) {
  HostCollector collector;
  for (const std::string_view entry : split(list, ',')) collector.add(entry, "the host list");
  return collector.finish("the host list");
}

Hosts read_host_file(const std::string& path) {
  const std::optional<std::string> file = read_file(path);
  if (!file) fail(ErrorClass::arg, "cannot read the host file {}: {}", path, std::strerror(errno));
  if (file->find('\0') != std::string::npos) {
    fail(ErrorClass::arg, "{} is not plain text; save it as UTF-8", path);
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string_view contents = *file;
  if (contents.starts_with(byte_order_mark)) contents.remove_prefix(byte_order_mark.size());
  const char line_end = contents.find('\n') == std::string_view::npos ? '\r' : '\n';
  HostCollector collector;
  int number = 0;
  for (const std::string_view line : split(contents, line_end)) {
    collector.add(line.substr(0, line.find('#')), text("{}, line {}", path, ++number));
  }
  return collector.finish(path);
}

bool is_this_host(const Host& host) {
  const std::string whole = this_machine().nodename;
  const std::string names[] = {"localhost", "127.0.0.1", whole, whole.substr(0, whole.find('.'))};
  return std::any_of(std::begin(names), std::end(names), [&host](const std::string& name) {
    return strcasecmp(name.c_str(), host.name.c_str()) == 0;
  });
}

}  // namespace weft::weftrun
