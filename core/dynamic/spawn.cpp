#include "core/dynamic/spawn.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "core/base/descriptor.hpp"
#include "core/base/files.hpp"
#include "core/dynamic/ports.hpp"
#include "core/p2p/progress/engine.hpp"
#include "core/p2p/request/receive.hpp"
#include "core/p2p/request/send.hpp"
#include "core/runtime/job.hpp"

namespace weft {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t max_ranks = 1'000'000;

// No program can use it, so no other parent's first message is taken for the root's.
constexpr int errhandler_tag = -1;
static_assert(errhandler_tag != any_tag);

// The library lies a few folders below the prefix, how many depending on its ABI and on the system.
std::string folder_of_tools() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&folder_of_tools), &library);
  std::error_code ignored;
  fs::path folder = fs::canonical(library.dli_fname, ignored);
  for (int level = 0; level < 4; ++level) {
    folder = folder.parent_path();
    if (access((folder / "bin/weftrun").c_str(), X_OK) == 0) return folder / "bin";
  }
  fail(ErrorClass::spawn, "cannot find bin/weftrun in the prefix of {}", library.dli_fname);
}

// Above the numbers at which weftrun is to find them.
Descriptor out_of_the_way(const Descriptor& descriptor) {
  return {fcntl(descriptor.get(), F_DUPFD_CLOEXEC, SpawnRequest::life_descriptor + 1),
          "copy a descriptor"};
}

// Returns a pipe that ends when the job does. The process started here leaves the job to a child of
// its own and exits, so the program never has a zombie to collect.
Descriptor start_weftrun(const SpawnRequest& request, EngineLock& lock) {
  const Descriptor file =
      out_of_the_way({memfd_create("weft-spawn", MFD_CLOEXEC), "make a file in memory"});
  const std::vector<std::byte> bytes = request.encode();
  if (!write_all(file.get(), {reinterpret_cast<const char*>(bytes.data()), bytes.size()}))
    fail_system("describe the job to weftrun");
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) < 0) fail_system("make a pipe");
  Descriptor life(ends[0]);
  const Descriptor held = out_of_the_way(Descriptor(ends[1]));

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, file.get(), SpawnRequest::request_descriptor);
  posix_spawn_file_actions_adddup2(&actions, held.get(), SpawnRequest::life_descriptor);
  posix_spawn_file_actions_addclosefrom_np(&actions, SpawnRequest::life_descriptor + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  std::string program = request.tools + "/weftrun";
  std::string option = SpawnRequest::option;
  const std::array<char*, 3> arguments{program.data(), option.data(), nullptr};
  pid_t starter = 0;
  const int failure =
      posix_spawn(&starter, program.c_str(), &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) fail(ErrorClass::spawn, "cannot run {}: {}", program, std::strerror(failure));
  const Unlocked unlocked(lock);
  TEMP_FAILURE_RETRY(waitpid(starter, nullptr, 0));
  return life;
}

// A cluster's launcher starts each program through weft-exec, which does what it has no words for.
SpawnRequest for_cluster_launcher(SpawnRequest request) {
  const std::string_view mapping = request.mapping;
  const std::string_view rest = mapping.starts_with("slot") ? mapping.substr(4) : mapping;
  if (!rest.empty() && rest != ":oversubscribe")
    fail(ErrorClass::spawn, "map_by \"{}\" cannot be passed on to this job's launcher", mapping);
  if (!request.binding.empty() && request.binding != "none") {
    fail(ErrorClass::spawn, "bind_to \"{}\" cannot be passed on to this job's launcher",
         request.binding);
  }
  for (SpawnRequest::Program& program : request.programs) {
    std::vector<std::string> options;
    if (program.appnum != &program - request.programs.data())
      options.push_back(text("--env={}={}", appnum_variable, program.appnum));
    if (!request.binding.empty()) options.emplace_back("--unbind");
    for (const std::string& variable : program.variables) options.push_back("--env=" + variable);
    program.command.insert(program.command.begin(), options.begin(), options.end());
  }
  return request;
}

// The root's part: starts the job, and waits for it at a port of its own.
class Nursery {
 public:
  Nursery(Process& process, const std::vector<SpawnOrder>& orders) {
    std::int64_t ranks = 0;
    for (int position = 0; position < std::ssize(orders); ++position) {
      SpawnRequest::Program program = plan_program(orders[position], position);
      deadline_ = std::min(deadline_, deadline_of(orders[position]));
      plan_layout(orders[position], request_);
      started_.push_back(program.ranks);
      ranks += program.ranks;
      errhandlers_.insert(errhandlers_.end(), std::min<std::int64_t>(program.ranks, max_ranks),
                          initial_errhandler(orders[position]));
      if (program.ranks > 0) request_.programs.push_back(std::move(program));
    }
    if (ranks < 1 || ranks > max_ranks)
      fail(ErrorClass::spawn, "a job needs 1 to {} processes, and {} are asked for", max_ranks,
           ranks);
    const Placement& own = process.job.placement();
    request_.universe_size = std::max(own.universe_size, own.size + static_cast<int>(ranks));
    request_.tools = folder_of_tools();
    start(process);
  }

  const std::vector<int>& started() const { return started_; }

  const std::vector<Errhandler::Action>& errhandlers() const { return errhandlers_; }

  std::unique_ptr<Line> await_children() const {
    constexpr std::chrono::milliseconds between_looks(20);
    const std::string& program = request_.programs.front().command.front();
    while (true) {
      const Deadline now = Deadline::clock::now();
      if (std::unique_ptr<Line> line = port_->accept(now + between_looks)) return line;
      if (pollfd ended{life_.get(), POLLIN, 0}; ::poll(&ended, 1, 0) > 0) {
        fail(ErrorClass::spawn,
             "the job of {} has ended before all of its processes called MPI_Init", program);
      }
      if (now >= deadline_)
        fail(ErrorClass::spawn, "the job of {} has not called MPI_Init within the timeout",
             program);
    }
  }

 private:
  void start(Process& process) {
    Launcher& launcher = process.job.launcher();
    const bool is_cluster_launcher = launcher.name() == "pmi" || launcher.name() == "pmix";
    port_ = process.gateway().open_port({PortProtocol::weft, {}, 0, is_cluster_launcher});
    request_.parent_port = port_->name();
    if (is_cluster_launcher && launcher.spawn(for_cluster_launcher(request_))) {
      // Such a launcher then neither ends this job for a child's death, nor says that one has died.
      if (process.engine.config().tolerates_failures && deadline_ == no_deadline)
        deadline_ = Deadline::clock::now() + std::chrono::minutes(5);
      return;
    }
    for (const SpawnRequest::Program& program : request_.programs) {
      if (names_this_host(program.host)) continue;
      fail(ErrorClass::spawn,
           "cannot start {} on the host {}: only a cluster launcher that offers spawn reaches "
           "other hosts",
           program.command.front(), program.host);
    }
    life_ = start_weftrun(request_, process.lock);
    launcher.outlast(life_.get());
  }

  SpawnRequest request_;
  std::vector<int> started_;
  std::vector<Errhandler::Action> errhandlers_;  // by rank
  Deadline deadline_ = no_deadline;
  Ref<Port> port_;
  Descriptor life_;
};

void give_errhandlers(const Comm& children, std::span<const Errhandler::Action> actions) {
  const Team team = children.team().on_lane(Lane::auxiliary);
  for (int rank = 0; rank < std::min<int>(team.size(), static_cast<int>(actions.size())); ++rank) {
    Send sending;  // If the child has died, the next operation says so.
    sending.start(team, rank, errhandler_tag, raw_bytes(&actions[rank], sizeof actions[rank]));
    wait(team.engine(), sending);
  }
}

}  // namespace

Ref<Comm> spawn(Comm& comm, int root_rank, const std::function<std::vector<SpawnOrder>()>& orders,
                std::vector<SpawnOutcome>& outcomes) {
  comm.require_intra();
  std::optional<Nursery> nursery;
  std::optional<Error> failure;
  if (comm.rank() == root_rank) {
    try {
      const std::vector<SpawnOrder> given = orders();
      for (const SpawnOrder& order : given) outcomes.push_back({order.most, 0});
      nursery.emplace(comm.process(), given);
      for (std::size_t i = 0; i < given.size(); ++i) outcomes[i].started = nursery->started()[i];
    } catch (const Error& error) {
      failure = error;
    }
  }
  try {
    Count count = std::ssize(outcomes);
    comm.collectives().bcast(&count, sizeof count, root_rank);
    outcomes.resize(count);
    comm.collectives().bcast(outcomes.data(), count * Count{sizeof(SpawnOutcome)}, root_rank);
    Ref<Comm> children = accept_from(comm, root_rank, [&] {
      if (failure) throw Error(*failure);
      failure.emplace(ErrorClass::spawn,
                      "the spawned job has ended in MPI_Init");  // if asked again
      return nursery.value().await_children();
    });
    if (nursery) give_errhandlers(*children, nursery->errhandlers());
    return children;
  } catch (const Error&) {
    for (SpawnOutcome& outcome : outcomes) outcome.started = 0;
    throw;
  }
}

Parents meet_parents(Comm& world) {
  Parents parents{nullptr, Errhandler::Action::fatal};
  const std::string_view port = world.job().placement().parent_port.data();
  if (port.empty()) return parents;
  parents.comm = connect(world, 0, [&] { return Appointment{port, {}}; });
  receive(parents.comm->team().on_lane(Lane::auxiliary), any_source, errhandler_tag,
          raw_bytes(&parents.errhandler, sizeof parents.errhandler));
  return parents;
}

}  // namespace weft
