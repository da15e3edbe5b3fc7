#include "tools/weftrun/hosts.hpp"

#include <arpa/inet.h>
#include <strings.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "core/base/error.hpp"
#include "core/base/machine.hpp"
#include "core/base/words.hpp"
#include "tools/weftrun/text_file.hpp"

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

bool is_ipv6_address(std::string_view word) {
  in6_addr ignored{};
  return inet_pton(AF_INET6, std::string(word).c_str(), &ignored) == 1;
}

bool is_one_of(std::string_view word, std::string_view words) {
  return std::ranges::count(words_of(words), word) > 0;
}

// One host and its fields: a line of a file, or a piece of a list.
class HostEntry {
 public:
  // `where` names the entry in a message.
  HostEntry(std::string_view entry, std::string where)
      : entry_(entry), rest_(entry), where_(std::move(where)) {}

  bool at_end() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(blanks), rest_.size()));
    return rest_.empty();
  }

  bool take(char sign) {
    if (at_end() || rest_[0] != sign) return false;
    rest_.remove_prefix(1);
    return true;
  }

  Host read() {
    read_name();
    while (!at_end()) {
      const bool after_colon = take(':');
      const std::string_view word = take_word(":=");
      if (take('=')) {
        set_field(word, take_word(word == "binding" ? "" : ":"));
      } else {
        if (!after_colon || word.empty()) refuse("is not understood");
        set_field("slots", word);
      }
    }
    if (host_.slots == 0) host_.slots = std::max(host_.max_slots, 1);
    if (host_.max_slots > 0 && host_.max_slots < host_.slots)
      refuse("has more slots than max_slots");
    return host_;
  }

  [[noreturn]] void refuse(std::string_view why) const {
    std::string shown(entry_.substr(0, 80));
    std::replace_if(
        shown.begin(), shown.end(), [](unsigned char letter) { return letter < ' '; }, ' ');
    fail(ErrorClass::arg, "{}: \"{}\" {}; write HOST, HOST:2 or HOST slots=2", where_, shown, why);
  }

 private:
  static constexpr std::string_view blanks = " \t\r\v\f\n";

  // Up to a blank or one of `ends`.
  std::string_view take_word(std::string_view ends) {
    at_end();
    const std::string_view word =
        rest_.substr(0, std::min(rest_.find_first_of(blanks), rest_.find_first_of(ends)));
    rest_.remove_prefix(word.size());
    return word;
  }

  // An IPv6 address has colons of its own, and needs brackets if slots follow after another.
  void read_name() {
    const std::string_view start = rest_;
    if (const std::string_view user = take_word("@:="); rest_.starts_with('@')) {
      take('@');
      set_field("user", user);
    } else {
      rest_ = start;
    }
    const bool bracketed = take('[');
    const std::string_view name = rest_;
    host_.name = take_word("]");
    if (is_ipv6_address(host_.name) && (!bracketed || take(']'))) return;
    rest_ = name;
    host_.name = take_word(":=");
    if (bracketed || !is_host_name(host_.name))
      refuse("does not begin with a host name or address");
  }

  int count_in(std::string_view value, int most) const {
    const std::int64_t count = parse_integer(value).value_or(0);
    if (count < 1 || count > most) refuse(text("needs a count from 1 to {}", most));
    return static_cast<int>(count);
  }

  void set_field(std::string_view key, std::string_view value) {
    std::string name(key);
    std::ranges::replace(name, '-', '_');
    if (is_one_of(name, "slots cpu count")) {
      if (std::exchange(host_.slots, count_in(value, max_ranks)) > 0)
        refuse("gives the slots twice");
    } else if (is_one_of(name, "max_slots slots_max max_cpu cpu_max max_count count_max")) {
      host_.max_slots = count_in(value, max_ranks);
    } else if (name == "port") {
      const std::int64_t port = parse_integer(value).value_or(0);
      if (port < 1 || port > 65535) refuse("needs a port from 1 to 65535");
      host_.port = std::to_string(port);
    } else if (is_one_of(name, "user username user_name ifhn")) {
      if (!is_host_name(value)) refuse(text("has no valid {}", key));
      (name == "ifhn" ? host_.ifhn : host_.user) = value;
    } else if (name == "binding" && !value.empty()) {
      host_.binding = value;
    } else {
      refuse(text("has the unknown field {}", key));
    }
  }

  std::string_view entry_;
  std::string_view rest_;
  std::string where_;
  Host host_{"", 0};
};

class HostCollector {
 public:
  // A blank entry adds nothing.
  void add(std::string_view entry, const std::string& where) {
    HostEntry reader(entry, where);
    if (reader.at_end()) return;
    const bool excluded = reader.take('^');
    Host host = reader.read();
    if (excluded) {
      excluded_.insert(host.name);
      return;
    }
    host.entries = {entries_++};
    total_ += host.slots;
    if (total_ > max_ranks) fail(ErrorClass::arg, "{}: there are over {} slots", where, max_ranks);
    const auto [place, is_new] = places_.emplace(host.name, hosts_.size());
    if (is_new) return hosts_.push_back(host);
    Host& known = hosts_[place->second];
    known.slots += host.slots;
    known.entries.push_back(host.entries.front());
    const bool both_limited = known.max_slots > 0 && host.max_slots > 0;
    known.max_slots = both_limited ? std::min(known.max_slots + host.max_slots, max_ranks)
                                   : std::max(known.max_slots, host.max_slots);
    for (const auto field : {&Host::user, &Host::port, &Host::binding, &Host::ifhn}) {
      if ((known.*field).empty()) known.*field = host.*field;
      if (!(host.*field).empty() && host.*field != known.*field)
        reader.refuse("disagrees with an earlier entry for that host");
    }
  }

  Hosts finish(std::string_view source) {
    std::erase_if(hosts_, [this](const Host& host) { return excluded_.contains(host.name); });
    if (hosts_.empty()) fail(ErrorClass::arg, "{} names no host", source);
    return std::move(hosts_);
  }

 private:
  Hosts hosts_;
  std::map<std::string, std::size_t> places_;
  std::set<std::string> excluded_;
  std::int64_t total_ = 0;
  int entries_ = 0;
};

}  // namespace

Hosts parse_host_list(std::string_view list, const std::string& source) {
  HostCollector collector;
  for (const std::string_view entry : split(list, ',')) collector.add(entry, source);
  return collector.finish(source);
}

Hosts read_host_file(const std::string& path) {
  HostCollector collector;
  int number = 0;
  for (std::string& entry : read_entries(path, "the host file ")) {
    entry.erase(entry.find_last_not_of(", \t\r") + 1);  // MPICH overlooks a comma there
    collector.add(entry, text("{}, line {}", path, ++number));
  }
  return collector.finish(path);
}

void add_hosts(Hosts& hosts, const Hosts& more) {
  for (const Host& host : more) {
    const int index = index_of(hosts, host.name);
    if (index == std::ssize(hosts)) hosts.push_back(host);
    hosts[index].slots = std::max(hosts[index].slots, host.slots);
  }
}

int index_of(const Hosts& hosts, std::string_view name) {
  return static_cast<int>(std::ranges::find(hosts, name, &Host::name) - hosts.begin());
}

bool is_this_host(const Host& host) {
  const std::string whole = this_machine().nodename;
  const std::string names[] = {"localhost", "127.0.0.1", "::1", whole,
                               whole.substr(0, whole.find('.'))};
  return std::any_of(std::begin(names), std::end(names), [&host](const std::string& name) {
    return strcasecmp(name.c_str(), host.name.c_str()) == 0;
  });
}

}  // namespace weft::weftrun
