#include "core/dynamic/ports.hpp"

#include <algorithm>
#include <charconv>

#include "core/base/settings.hpp"
#include "core/base/words.hpp"
#include "core/comm/exchange.hpp"
#include "core/comm/failures.hpp"
#include "core/comm/hints.hpp"
#include "core/comm/intercomm.hpp"
#include "core/p2p/progress/engine.hpp"

namespace weft {
namespace {

// Tells every rank that a client was lost, and the root is about to take the next.
constexpr ErrorClass try_next_client = ErrorClass::pending;

Ref<Port> own_port(const Process& process, std::string_view name) {
  const auto found = process.ports.find(trim(name));
  if (found == process.ports.end())
    fail(ErrorClass::port, "this process has no open port of that name");
  return found->second;
}

PortProtocol protocol_in(const Hints& hints) {
  const std::string_view word = find_word(hints, "weft_protocol").value_or("weft");
  if (word == "xmpi") return PortProtocol::xmpi;
  if (word != "weft")
    fail(ErrorClass::info_value, "weft_protocol \"{}\" is not valid; accepted: weft, xmpi", word);
  return PortProtocol::weft;
}

// For a side that has proved itself, and is inside the same call.
Deadline answer_deadline() { return Clock::now() + std::chrono::seconds(settings().tcp_timeout); }

std::unique_ptr<Line> next_client_of(Port& port, Deadline deadline) {
  std::unique_ptr<Line> line = port.accept(deadline);
  if (!line) fail(ErrorClass::port, "no client has come within the timeout");
  return line;
}

void require_alone(const Comm& comm) {
  if (comm.size() == 1) return;
  fail(ErrorClass::unsupported_operation,
       "the XMPI protocol joins one process to one other, and the communicator has {}",
       comm.size());
}

Ref<Comm> xmpi_comm(Comm& local, Line& line) {
  local.require_intra();
  const Ref<Context> context = open_context(local.process());
  const Ref<const ContextIds> ids = checked_ids({id_of(context)});
  const auto peer = make_ref<PeerList>(std::vector{line.become_xmpi_peer(context->id())},
                                       &local.job().external_peers());
  const auto remote = make_ref<Group>(peer, local.session());
  auto comm =
      make_ref<Comm>(local.process(), context, 0, Side{&local.group(), ids}, Side{remote, ids});
  context->make_bare({ErrorClass::unsupported_operation,
                      "the XMPI protocol has only plain sends and receives; it cannot express "
                      "collective or partitioned operations, or new communicators"});
  comm->inherit_errhandler(local);
  return comm;
}

// The sends whose requests were freed, which the program has no other way to wait for.
void finish_sends(const Team& team) {
  Engine& engine = team.engine();
  for (int rank = 0; rank < team.size(); ++rank) {
    const Endpoint* to = engine.endpoint(team.peer(rank));
    if (to != nullptr) wait_until(engine, [&] { return !to->is_sending(team.context_of(rank)); });
  }
}

void finish_receives(const Team& team) {
  Engine& engine = team.engine();
  for (int rank = 0; rank < team.size(); ++rank) {
    const Endpoint* from = engine.endpoint(team.peer(rank));
    if (from != nullptr) wait_until(engine, [&] { return !from->is_receiving(); });
  }
}

void meet_survivors(Comm& comm) try {
  if (!comm.team().context().bare()) comm.collectives().barrier();
} catch (const Error& error) {
  if (!is_loss(error) && error.error_class() != ErrorClass::revoked) throw;
}

}  // namespace

Deadline deadline_in(const Hints& hints) {
  constexpr double as_good_as_never = 1e9;
  const auto word = find_word(hints, "timeout");
  if (!word) return no_deadline;
  double seconds = -1;
  const char* end = word->data() + word->size();
  if (std::from_chars(word->data(), end, seconds).ptr != end || !(seconds >= 0)) {
    fail(ErrorClass::info_value, "timeout \"{}\" is not a number of seconds from 0", *word);
  }
  if (seconds > as_good_as_never) return no_deadline;
  return Clock::now() +
         std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

std::string open_port(Process& process, const Hints& hints) {
  PortOptions options{protocol_in(hints), std::string(find_word(hints, "ip_address").value_or(""))};
  if (const auto word = find_word(hints, "ip_port")) {
    const std::int64_t number = parse_integer(*word).value_or(-1);
    if (number < 0 || number > UINT16_MAX)
      fail(ErrorClass::info_value, "ip_port \"{}\" is not a number from 0 to 65535", *word);
    options.number = static_cast<std::uint16_t>(number);
  }
  const Ref<Port> port = process.gateway().open_port(options);
  process.ports.emplace(port->name(), port);
  return port->name();
}

void close_port(Process& process, std::string_view name) {
  const Ref<Port> port = own_port(process, name);
  port->close();
  process.ports.erase(port->name());
}

Ref<Comm> accept_from(Comm& comm, int root_rank,
                      const std::function<std::unique_ptr<Line>()>& next_client) {
  while (true) {
    std::unique_ptr<Line> line;
    const Trade trade = [&](const Introduction& mine) {
      if (!line) line = next_client();
      try {
        return line->trade(mine, answer_deadline());
      } catch (const Error& error) {
        throw Error(try_next_client, error.what());
      }
    };
    try {
      return create_intercomm(comm, root_rank, trade, Trades::always_two);
    } catch (const Error& error) {
      if (error.error_class() != try_next_client) throw;
    }
  }
}

Ref<Comm> accept(Comm& comm, int root_rank, const AppointmentAtRoot& appointment) {
  Ref<Port> port;
  Deadline deadline;
  const auto prepare = [&] {
    if (port) return;
    const Appointment given = appointment();
    port = own_port(comm.process(), given.port);
    deadline = deadline_in(given.hints);
    if (port->protocol() == PortProtocol::xmpi) require_alone(comm);
  };
  if (comm.size() == 1) {
    prepare();
    if (port->protocol() == PortProtocol::xmpi)
      return xmpi_comm(comm, *next_client_of(*port, deadline));
  }
  return accept_from(comm, root_rank, [&] {
    prepare();
    return next_client_of(*port, deadline);
  });
}

Ref<Comm> connect(Comm& comm, int root_rank, const AppointmentAtRoot& appointment) {
  std::unique_ptr<Line> line;
  Deadline deadline;
  const auto call = [&] {
    Appointment given = appointment();
    if (!given.hints.find("timeout") && settings().connect_timeout > 0) {
      given.hints.set("timeout", std::to_string(settings().connect_timeout));
    }
    const PortProtocol protocol = protocol_in(given.hints);
    if (protocol == PortProtocol::xmpi) require_alone(comm);
    deadline = deadline_in(given.hints);
    line = comm.process().gateway().connect(given.port, protocol, deadline);
    return protocol;
  };
  if (comm.size() == 1 && call() == PortProtocol::xmpi) return xmpi_comm(comm, *line);

  // The first answer comes when this client's turn does. From then on the server counts on it.
  bool has_turn = false;
  const Trade trade = [&](const Introduction& mine) {
    if (!line) call();
    return line->trade(mine, std::exchange(has_turn, true) ? answer_deadline() : deadline);
  };
  return create_intercomm(comm, root_rank, trade, Trades::always_two);
}

Ref<Comm> join(Comm& self, int socket) {
  const std::unique_ptr<Line> line = self.process().gateway().borrow(socket);
  return create_intercomm(self, 0,
                          [&](const Introduction& mine) { return line->trade(mine, no_deadline); });
}

void disconnect(Ref<Comm> comm) {
  Engine& engine = comm->engine();
  meet_survivors(*comm);
  if (!comm->group().peers()->has_external_peers() &&
      !comm->remote_group().peers()->has_external_peers())
    return;
  // Every receive has been posted by now.
  comm->team().context().refuse_unreceived();
  finish_sends(comm->team());
  meet_survivors(*comm);
  finish_receives(comm->team());
  end_recovery(*comm);
  comm.reset();
  poll(engine);
}

}  // namespace weft
