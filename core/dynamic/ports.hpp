#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "core/comm/comm.hpp"
#include "core/transport/gateway.hpp"

namespace weft {

// Returns the port's name.
std::string open_port(Process& process, const Hints& hints);
void close_port(Process& process, std::string_view name);

// The arguments that count only at the root, which alone asks for them. Whatever goes wrong there
// is thrown on every rank.
struct Appointment {
  std::string_view port;
  Hints hints;
};
using AppointmentAtRoot = std::function<Appointment()>;

// A client that dies while it is being introduced is passed over.
Ref<Comm> accept(Comm& comm, int root_rank, const AppointmentAtRoot& appointment);
Ref<Comm> connect(Comm& comm, int root_rank, const AppointmentAtRoot& appointment);
Ref<Comm> join(Comm& self, int socket);

// Like `accept`, with clients from the root's own source, which throws if there will be none.
Ref<Comm> accept_from(Comm& comm, int root_rank,
                      const std::function<std::unique_ptr<Line>()>& next_client);

// When the info key "timeout" runs out, counted from now.
Deadline deadline_in(const Hints& hints);

// Succeeds even if members have died. External peers that nothing else holds are parted with.
void disconnect(Ref<Comm> comm);

}  // namespace weft
