#include "abi/startup.hpp"

#include <pthread.h>
#include <cstdio>
#include <cstdlib>

#include "abi/bindings/frame/guard.hpp"
#include "abi/world.hpp"
#include "core/base/settings.hpp"
#include "core/p2p/progress/engine.hpp"

const char* const weft::abi_name = weft::bindings::Abi::name;

namespace weft::bindings {
namespace {

int thread_level = MPI_THREAD_SINGLE;
pthread_t main_thread;

const char* name_of_level(int level) {
  if (level == MPI_THREAD_SINGLE) return "MPI_THREAD_SINGLE";
  if (level == MPI_THREAD_FUNNELED) return "MPI_THREAD_FUNNELED";
  if (level == MPI_THREAD_SERIALIZED) return "MPI_THREAD_SERIALIZED";
  if (level == MPI_THREAD_MULTIPLE) return "MPI_THREAD_MULTIPLE";
  fail(ErrorClass::arg, "{} is not a level of thread support", level);
}

}  // namespace

inline void init_thread(int* /*argc*/, char*** /*argv*/, int required, int& provided) {
  require_no_world();
  const char* level = name_of_level(required);
  Hints asked;
  asked.set("thread_level", level);
  start_engine(requested_thread_level(asked));
  provided = thread_level = required;
  main_thread = pthread_self();
  Hints& environment = find_or_make<Info>(Info::environment_index)->hints();
  environment.set("maxprocs", std::to_string(process_job->placement().size));
  environment.set("thread_level", level);
  environment.set("mpi_initial_errhandler", settings().initial_errhandler);
  open_world();
}

inline void init(int* argc, char*** argv) {
  int provided = 0;
  init_thread(argc, argv, MPI_THREAD_SINGLE, provided);
}

inline void finalize() {
  if (!is_copy_of_rank()) close_world();
}

inline void initialized(int& flag) { flag = world_initialized() ? 1 : 0; }
inline void finalized(int& flag) { flag = world_finalized() ? 1 : 0; }
inline void query_thread(int& provided) { provided = thread_level; }

inline void is_thread_main(int& flag) {
  flag = world_initialized() && pthread_equal(main_thread, pthread_self()) != 0 ? 1 : 0;
}

// The whole job ends, unless it outlives its ranks and one aborts only itself. So the communicator
// need not be valid. It takes no lock, since a watchdog thread may call it while another is stuck.
[[noreturn]] inline int abort(MPI_Comm comm, int errorcode) {
  const int low_byte = errorcode & 0xff;
  const int status = low_byte == 0 && errorcode != 0 ? 1 : low_byte;
  if (comm == MPI_COMM_SELF && process_engine != nullptr &&
      process_engine->config().tolerates_failures) {
    std::fflush(stdout);
    std::_Exit(status);
  }
  end_job_with_status(status, text("MPI_Abort was called with code {}", errorcode));
}

}  // namespace weft::bindings

#include <startup.inc>
