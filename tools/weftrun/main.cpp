#include "core/base/settings.hpp"
#include "core/runtime/launchers/spawn_request.hpp"
#include "tools/weftrun/allocation.hpp"
#include "tools/weftrun/binding.hpp"
#include "tools/weftrun/hand_over.hpp"
#include "tools/weftrun/local_job.hpp"
#include "tools/weftrun/mca.hpp"

namespace weft::weftrun {
namespace {

// Throws if the ranks cannot be placed as the options say.
void try_out(Options options) {
  apply_host_fields(options);
  if (needs_other_hosts(options)) return check_hand_over(options);
  default_rank_counts(options);
  plan_binding(options.layout, total_ranks(options), allowed_cpus());
}

int run(const Command& arguments) {
  if (arguments == Command{SpawnRequest::option}) return run_spawned_job();
  std::optional<Options> options = parse_options(arguments);
  if (!options) return 0;
  point_out_unknown_settings();
  settings();  // a bad value is reported once here, and not by every rank
  if (options->hosts.empty()) options->hosts = allocated_hosts();
  apply_mca_parameters(*options, try_out);
  apply_host_fields(*options);
  if (needs_other_hosts(*options)) hand_over(*options);
  default_rank_counts(*options);
  return run_local_job(*options);
}

}  // namespace
}  // namespace weft::weftrun

int main(int argc, char** argv) {
  return weft::run_program("weftrun", argc, argv, weft::weftrun::run);
}
