#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/comm/comm.hpp"
#include "core/p2p/request/request.hpp"

// Each of these makes a communicator with one exchange among the processes that call it. The result
// has its parent's error handler, and is null for a process that is left out. If a member is at the
// limit of communicators, every caller throws the same error and the parent stays usable.
namespace weft {

// Copies the topology and the attributes, but not the hints.
Ref<Comm> duplicate(Comm& parent);

struct PendingDuplicate {
  Ref<Comm> comm;                    // can only be freed until the request has succeeded
  std::unique_ptr<Request> request;  // is under way, so it must not be destroyed
};
PendingDuplicate start_duplicate(Comm& parent);

// Wide enough to name a host and a part of it.
struct Color {
  std::uint64_t domain = 0;
  std::int64_t part = 0;

  bool operator==(const Color&) const = default;
};
// Callers with one color end up together, ordered by key and then by rank.
Ref<Comm> split_comm(Comm& parent, std::optional<Color> color, int key);

// MPI_Comm_create: every member of `parent` calls it.
Ref<Comm> create_subset(Comm& parent, const Group& group);
// MPI_Comm_create_group: only the members of `group` need to.
Ref<Comm> create_among(Comm& parent, Group& group, int tag);
// MPI_Comm_create_from_group.
Ref<Comm> create_from_group(Process& process, Group& group, std::string_view label);

}  // namespace weft
