#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/weftrun/cpu_lists.hpp"

namespace weft::weftrun {

struct Host {
  std::string name;
  int slots = 1;
  int max_slots = 0;  // 0 for no limit
  // The other fields of a host file; empty if not given.
  std::string user{};
  std::string port{};  // of its remote shell
  std::string binding{};
  std::string ifhn{};          // the name of the interface by which its ranks are to be reached
  std::vector<int> entries{};  // where its list or file names it, counted from 0

  bool is_ipv6() const { return name.find(':') != std::string::npos; }
  std::string with_user() const { return user.empty() ? name : user + '@' + name; }
};

// In order of first mention. A host named again gains slots, up to `max_ranks` in all.
using Hosts = std::vector<Host>;

// "a:2,b". `source` names it in a message.
Hosts parse_host_list(std::string_view list, const std::string& source = "the host list");
// Lines of "a:2", as MPICH has them, or "a slots=2", as Open MPI has, with either's other fields.
Hosts read_host_file(const std::string& path);

// Appends those of `more` that are new. One that is there keeps the larger number of slots.
void add_hosts(Hosts& hosts, const Hosts& more);

// The place of the host with this name, or the number of hosts.
int index_of(const Hosts& hosts, std::string_view name);

// Decided by name alone, with no look-up.
bool is_this_host(const Host& host);

}  // namespace weft::weftrun
