// records [BYTES]: exchanges records of about that size through the launcher client alone, checks
// every byte of every rank's, and prints the placement.
// records agree: has ranks 1 and up object, then none, and prints both verdicts.
// records daemon: prints the name of the launcher's process on this host.
// records cores: prints how many ranks the job believes to share a core.

#include <algorithm>
#include <cstdio>
#include <vector>

#include "core/base/files.hpp"
#include "core/base/words.hpp"
#include "core/runtime/job.hpp"
#include "core/runtime/launchers/launcher.hpp"
#include "core/runtime/modex.hpp"
#include "tools/common/program.hpp"
#include "transports/tcp/leader_tree.hpp"

namespace weft {
namespace {

// Rank 1's is empty, and the others differ in length and hold every byte value.
std::vector<std::byte> record_for(int rank, std::int64_t size) {
  std::vector<std::byte> record(rank == 1 ? 0 : size + rank);
  for (std::size_t i = 0; i < record.size(); ++i)
    record[i] = static_cast<std::byte>(i + (i / 256) + rank);
  return record;
}

int print_ranks_per_core() {
  Modex modex;
  Job job(connect_to_launcher(make_tcp_leader_tree), modex);
  job.exchange();
  print_line(std::to_string(job.ranks_per_core()));
  job.launcher().set_active(false);
  return 0;
}

int print_verdicts() {
  Modex modex;
  Job job(connect_to_launcher(make_tcp_leader_tree), modex);
  job.exchange();
  const std::string first = job.agree(job.self() == 0 ? "" : text("rank {} objects", job.self()));
  print_line(text("{}; {}; {} hosts", first, job.agree("", [] {}), job.hosts().count()));
  job.launcher().set_active(false);
  return 0;
}

int print_daemon() {
  const auto launcher = connect_to_launcher(make_tcp_leader_tree);
  const std::string name = read_file(text("/proc/{}/comm", launcher->daemon())).value_or("none");
  print_line(words_of(name).at(0));
  launcher->set_active(false);
  return 0;
}

int run(const Command& arguments) {
  if (arguments == Command{"cores"}) return print_ranks_per_core();
  if (arguments == Command{"agree"}) return print_verdicts();
  if (arguments == Command{"daemon"}) return print_daemon();
  const std::int64_t size = arguments.empty() ? 300 : parse_integer(arguments[0]).value_or(0);
  const auto launcher = connect_to_launcher(make_tcp_leader_tree);
  const Placement& place = launcher->placement();
  const RecordTable records = launcher->exchange(record_for(place.rank, size), {});
  for (int rank = 0; rank < place.size; ++rank) {
    const auto record = records[rank];
    const auto expected = record_for(rank, size);
    if (!std::equal(record.begin(), record.end(), expected.begin(), expected.end())) {
      launcher->abort(1, text("the record of rank {} is wrong", rank));
    }
  }
  std::puts(text(R"({{"launcher": "{}", "job": {}, "rank": {}, "size": {}, "appnum": {}, )"
                 R"("universe_size": {}, "cores": {}, "one_host": {}}})",
                 launcher->name(), place.job, place.rank, place.size, place.appnum,
                 place.universe_size, place.cores, place.one_host)
                .c_str());
  launcher->set_active(false);
  return 0;
}

}  // namespace
}  // namespace weft

int main(int argc, char** argv) { return weft::run_program("records", argc, argv, weft::run); }
