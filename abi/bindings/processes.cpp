// Ports, names and spawning.

#include "abi/bindings/communicators.hpp"
#include "abi/bindings/frame/guard.hpp"
#include "abi/bindings/transfers.hpp"
#include "core/dynamic/names.hpp"
#include "core/dynamic/ports.hpp"
#include "core/dynamic/spawn.hpp"

namespace weft::bindings {

// Ports

inline void open_port(const Hints& hints, char* port_name) {
  write_string(port_name, weft::open_port(running_process(), hints), MPI_MAX_PORT_NAME);
}

inline void close_port(std::string_view port_name) {
  weft::close_port(running_process(), port_name);
}

inline int checked_root(int root, const Comm& comm) {
  comm.require_intra();
  if (root < 0 || root >= comm.size())
    fail(ErrorClass::root, "root {} is not one of the {} ranks", root, comm.size());
  return root;
}

template <auto meet>
void meet_at_port(const char* port_name, MPI_Info info, int root, Comm& comm, MPI_Comm& newcomm) {
  const Ref<Comm> in_use(&comm);
  construct(newcomm, [&] {
    return meet(comm, checked_root(root, comm), [&] {
      return Appointment{string_of(port_name, "port_name"), hints_of(info)};
    });
  });
}

inline void comm_accept(auto&&... arguments) { meet_at_port<weft::accept>(arguments...); }
inline void comm_connect(auto&&... arguments) { meet_at_port<weft::connect>(arguments...); }

inline void comm_join(int fd, MPI_Comm& intercomm) {
  construct(intercomm, [&] {
    if (comm_self() == nullptr) fail(ErrorClass::other, "MPI_Comm_join needs MPI_Init");
    return join(*comm_self(), fd);
  });
}

inline void comm_disconnect(MPI_Comm& comm) { disconnect(free_comm(comm)); }

// Names

inline void publish_name(std::string_view service, const Hints& /*hints*/, std::string_view port) {
  process_wide<NameService>().publish(process_job->launcher(), service, port);
}

inline void unpublish_name(std::string_view service, const Hints& /*hints*/,
                           std::string_view port) {
  process_wide<NameService>().unpublish(process_job->launcher(), service, port);
}

inline void lookup_name(std::string_view service, const Hints& /*hints*/, char* port_name) {
  const std::string port = process_wide<NameService>().look_up(process_job->launcher(), service);
  if (port.size() >= MPI_MAX_PORT_NAME) {
    fail(ErrorClass::name,
         "the port name of the service \"{}\" has {} characters, too many for this ABI", service,
         port.size());
  }
  write_string(port_name, port, MPI_MAX_PORT_NAME);
}

// Spawning

inline SpawnOrder order_of(const char* command, char** argv, int maxprocs, MPI_Info info) {
  if (maxprocs < 0) fail(ErrorClass::arg, "maxprocs {} is negative", maxprocs);
  SpawnOrder order{{required(command, "command")}, maxprocs, hints_of(info)};
  for (; argv != nullptr && *argv != nullptr; ++argv) order.command.emplace_back(*argv);
  return order;
}

template <class Orders>
void spawn_orders(const Orders& orders, int root, Comm& comm, MPI_Comm& intercomm, int* errcodes) {
  const Ref<Comm> in_use(&comm);
  std::vector<SpawnOutcome> outcomes;
  const auto report = [&] {
    if (errcodes == nullptr) return;
    for (const auto& [wanted, started] : outcomes) {
      errcodes = std::fill_n(errcodes, started, MPI_SUCCESS);
      errcodes = std::fill_n(errcodes, wanted - started, MPI_ERR_SPAWN);
    }
  };
  try {
    construct(intercomm, [&] { return spawn(comm, checked_root(root, comm), orders, outcomes); });
  } catch (const Error&) {
    report();
    throw;
  }
  report();
}

inline void comm_spawn(const char* command, char** argv, int maxprocs, MPI_Info info, int root,
                       Comm& comm, MPI_Comm& intercomm, int* errcodes) {
  spawn_orders([&] { return std::vector{order_of(command, argv, maxprocs, info)}; }, root, comm,
               intercomm, errcodes);
}

inline void comm_spawn_multiple(int count, char** commands, char*** argvs, const int* maxprocs,
                                const MPI_Info* infos, int root, Comm& comm, MPI_Comm& intercomm,
                                int* errcodes) {
  const auto orders = [&] {
    if (count < 1) fail(ErrorClass::arg, "count {} is not positive", count);
    std::vector<SpawnOrder> all;
    for (int i = 0; i < count; ++i) {
      all.push_back(order_of(
          required(commands, "array_of_commands")[i], argvs != nullptr ? argvs[i] : nullptr,
          required(maxprocs, "array_of_maxprocs")[i], required(infos, "array_of_info")[i]));
    }
    return all;
  };
  spawn_orders(orders, root, comm, intercomm, errcodes);
}

inline void comm_get_parent(MPI_Comm& parent) {
  parent = parent_comm != nullptr ? handle_of(*parent_comm) : MPI_COMM_NULL;
}

}  // namespace weft::bindings

#include <processes.inc>
