#pragma once

#include <cstddef>
#include <functional>
#include <string_view>
#include <vector>

#include "core/comm/comm.hpp"

namespace weft {

// What one side of a new intercommunicator tells the other: its processes and their contexts.
using Introduction = std::vector<std::byte>;
// Gives this side's introduction to the other side's leader, and returns that side's.
using Trade = std::function<Introduction(const Introduction&)>;

// A second trade carries the cards of processes that belong to different jobs. It also shows that
// the other side has not given up while it waited for the first.
enum class Trades : bool { as_needed, always_two };

// Collective over `local`; only the leader runs `trade`. An Error from it is thrown on every rank.
Ref<Comm> create_intercomm(Comm& local, int leader, const Trade& trade,
                           Trades trades = Trades::as_needed);

// The trade of MPI_Intercomm_create.
Introduction trade_over(const Comm& bridge, int remote_leader, int tag, const Introduction& mine);

// MPI_Intercomm_create_from_groups. Only the leader needs `remote` and `remote_leader`.
// The local group is not empty.
Ref<Comm> create_intercomm_from_groups(Process& process, Group& local, int leader,
                                       const Group* remote, int remote_leader,
                                       std::string_view label);

// The group that passes `high` comes second.
Ref<Comm> merge(Comm& intercomm, bool high);

}  // namespace weft
