// The hosts form a ring. Each rank greets the rank at its place on the next host, and the first
// for each pair of adapters measures the path. Every wait has a deadline, since any path may be
// broken.

#include "tools/info/cluster.hpp"

#include <algorithm>
#include <cstdlib>
#include <list>
#include <thread>

#include "abi/startup.hpp"
#include "core/base/files.hpp"
#include "core/base/machine.hpp"
#include "tools/common/program.hpp"
#include "tools/info/cluster_report.hpp"

// This program holds the engine itself, so that it can ask which adapter a peer is reached by.
const char* const weft::abi_name = "no";

namespace weft::cluster {
namespace {

using namespace std::chrono_literals;
using Bytes = std::vector<std::byte>;
using Seconds = std::chrono::duration<double>;

constexpr std::string_view host_key = "weft-info.host";
constexpr auto time_for_figure = 300ms;
constexpr std::size_t most_round_trips = 2000;
constexpr Count checked_bytes = 256 << 10;
constexpr Count longest_message = 4 << 20;
// Beyond the time in which a transport gives a peer up, so that it can say why.
constexpr auto time_for_path = 20s;
constexpr auto time_for_results = 5s;

// `echo` is sent back, `sink` is answered with no bytes, and `identify` with the answerer's End.
enum Tag : std::uint8_t { identify, echo, sink, stop, rows_of_host, rows_for_root };

double number_in(const std::string& file) {
  return std::strtod(read_file(file).value_or("").c_str(), nullptr);
}

class PathTester {
 public:
  explicit PathTester(Process& process)
      : engine_(process.engine),
        job_(process.job),
        hosts_(job_.hosts()),
        team_(process.job_team.on_lane(Lane::user)),
        host_(hosts_.host_of(team_.rank())),
        place_(std::ranges::find(hosts_.ranks_of(host_), team_.rank()) -
               hosts_.ranks_of(host_).begin()) {}

  // Returns all the results at rank 0.
  std::vector<PathResult> run() {
    const int count = hosts_.count();
    const int next = (host_ + 1) % count;
    const int previous = (host_ + count - 1) % count;
    // A host is at one end of one path at a time.
    for (int phase = 0; phase < 3; ++phase) {
      deadline_ = end_of(phase);
      if (phase_of(host_) == phase) test_path_to(next);
      if (const auto client = rank_at(previous, place_); client && phase_of(previous) == phase)
        serve(*client);
    }
    return team_.rank() == 0 ? gather() : std::vector<PathResult>();
  }

 private:
  // An operation that misses its deadline stays under way, so each has a place that lasts.
  template <class Operation>
  void await(std::list<Operation>& operations) {
    const Operation& operation = operations.back();
    wait_until(
        engine_, [&] { return operation.done() || Clock::now() > deadline_; }, may_end_unaided);
    if (!operation.done()) fail(ErrorClass::other, "no answer came in time");
    if (operation.error() != nullptr) throw Error(*operation.error());
    status_ = operation.status();
    operations.pop_back();
  }
  void put(int rank, int tag, std::span<const std::byte> bytes) {
    sends_.emplace_back().start(team_, rank, tag, raw_bytes(bytes.data(), std::ssize(bytes)));
    await(sends_);
  }
  void put_copy(int rank, int tag, Bytes bytes) {
    put(rank, tag, buffers_.emplace_back(std::move(bytes)));
  }
  // The bytes last until the next call.
  std::span<const std::byte> get(int rank, int tag) try {
    receives_.emplace_back().start(team_, rank, tag, raw_bytes(room_.data(), std::ssize(room_)));
    await(receives_);
    return std::span(room_).first(status_.bytes);
  } catch (const Error&) {
    receives_.back().cancel();
    buffers_.push_back(std::exchange(room_, Bytes(longest_message)));
    throw;
  }

  // Two hosts have one path, and an odd ring closes in a phase of its own.
  int phase_of(int host) const {
    if (host < hosts_.count() - 1) return host % 2;
    return hosts_.count() == 2 ? -1 : (host % 2 == 0 ? 2 : 1);
  }
  Clock::time_point end_of(int phase) const {
    return start_ + (phase + 1) * (engine_.config().peer_timeout + time_for_path);
  }
  std::optional<int> rank_at(int host, std::size_t place) const {
    const std::span<const int> ranks = hosts_.ranks_of(host);
    return place < ranks.size() ? std::optional(ranks[place]) : std::nullopt;
  }

  End end_at(int rank) const {
    const auto name = job_.modex().get(rank, Space::user, host_key).value_or(Modex::Bytes());
    return {rank, {reinterpret_cast<const char*>(name.data()), name.size()}};
  }

  // This rank's end of its path to another.
  PathResult describe_path(int rank) const {
    PathResult result{end_at(team_.rank()), end_at(rank)};
    const PathInfo path = engine_.path_to(rank);
    result.transport = path.transport;
    End& own = result.from;
    own.adapter = path.adapter;
    own.oversubscribed = engine_.config().oversubscribed();
    const std::string interface = "/sys/class/net/" + own.adapter;
    const double gigabits =
        std::max(number_in(interface + "/speed") / 1000,
                 number_in(text("/sys/class/infiniband/{}/ports/1/rate", own.adapter)));
    own.link_speed = gigabits * 1e9 / 8;
    own.mtu = static_cast<int>(number_in(interface + "/mtu"));
    return result;
  }

  void serve(int client) try {
    for (auto bytes = get(client, any_tag); status_.tag != stop; bytes = get(client, any_tag)) {
      if (status_.tag == identify) {
        put_copy(client, identify, encode({describe_path(client)}));
      } else {
        put(client, status_.tag, bytes.first(status_.tag == echo ? bytes.size() : 0));
      }
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the client reports it.
  }

  double time_round_trip(int server, Tag tag, Count size) {
    const Clock::time_point start = Clock::now();
    put(server, tag, std::span(pattern_).first(size));
    const std::span<const std::byte> answer = get(server, tag);
    const Seconds time = Clock::now() - start;
    if (tag == echo && !std::ranges::equal(answer, std::span(pattern_).first(size)))
      fail(ErrorClass::other, "a message of {} bytes came back changed", size);
    return time.count();
  }

  void measure(PathResult& result) {
    const int server = result.to.rank;
    pattern_.resize(longest_message);
    for (std::size_t i = 0; i < checked_bytes; ++i) pattern_[i] = static_cast<std::byte>(i % 251);
    time_round_trip(server, echo, checked_bytes);

    std::vector<double> times;
    for (const auto end = Clock::now() + time_for_figure;
         times.empty() || (times.size() < most_round_trips && Clock::now() < end);) {
      times.push_back(time_round_trip(server, echo, 8));
    }
    std::ranges::sort(times);
    result.latency = times[times.size() / 2] / 2;

    const auto end = Clock::now() + time_for_figure;
    for (Count size = checked_bytes; result.bandwidth == 0 || Clock::now() < end;
         size = std::min(2 * size, longest_message)) {
      const double rate = static_cast<double>(size) / time_round_trip(server, sink, size);
      result.bandwidth = std::max(result.bandwidth, rate);
    }
  }

  // Runs a step of a path's test, unless an earlier one has failed.
  static void attempt(PathResult& result, const std::function<void()>& step) try {
    if (result.failure.empty()) step();
  } catch (const Error& error) {
    result.failure = error.what();
  }

  // The host's rows pass through its ranks in turn, so that each knows which paths have one.
  void test_path_to(int host) try {
    const std::optional<int> server = rank_at(host, place_);
    if (!server) return;
    PathResult greeting;
    End far = end_at(*server);
    attempt(greeting, [&] {
      put(*server, identify, {});
      far = decode(get(*server, identify)).at(0).from;
    });
    PathResult result = describe_path(*server);
    result.to = far;
    result.failure = greeting.failure;

    deadline_ += time_for_results;
    std::vector<PathResult> rows;
    if (place_ > 0) rows = decode(get(hosts_.ranks_of(host_)[place_ - 1], rows_of_host));
    const auto key = [](const PathResult& row) {
      return std::tuple(row.from.adapter, row.to.adapter, row.failure.empty());
    };
    const bool is_new = std::ranges::count(rows, key(result), key) == 0;
    if (is_new) attempt(result, [&] { measure(result); });
    attempt(result, [&] { put(*server, stop, {}); });
    if (is_new) rows.push_back(result);

    deadline_ += time_for_results;
    const std::optional<int> heir =
        rank_at(host, place_ + 1) ? rank_at(host_, place_ + 1) : std::nullopt;
    put_copy(heir.value_or(0), heir ? rows_of_host : rows_for_root, encode(rows));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): rank 0 reports the missing rows.
  }

  std::vector<PathResult> gather() {
    deadline_ = end_of(hosts_.count() == 2 ? 0 : 2) + 3 * time_for_results;
    std::vector<PathResult> all;
    for (int host = 0; host < hosts_.count() && phase_of(host) >= 0; ++host) {
      const std::span<const int> from = hosts_.ranks_of(host);
      const std::span<const int> to = hosts_.ranks_of((host + 1) % hosts_.count());
      try {
        const int last = from[std::min(from.size(), to.size()) - 1];
        std::ranges::move(decode(get(last, rows_for_root)), std::back_inserter(all));
      } catch (const Error& error) {
        all.push_back({end_at(from.front()), end_at(to.front())});
        all.back().failure = text("its result has not reached rank 0: {}", error.what());
      }
    }
    return all;
  }

  Engine& engine_;
  Job& job_;
  const HostMap& hosts_;
  const Team team_;
  const int host_;
  const std::size_t place_;  // among the host's ranks
  const Clock::time_point start_ = Clock::now();
  Clock::time_point deadline_;
  std::list<Send> sends_;
  std::list<Receive> receives_;
  std::list<Bytes> buffers_;
  Bytes room_ = Bytes(longest_message);
  Bytes pattern_;
  Status status_;
};

// Returns whether all is in working order.
bool print_report(const Job& job, const std::vector<PathResult>& results) {
  for (const std::string& line : write_table(results)) print_line(line);
  std::vector<std::string> faults = find_faults(results);
  for (const std::string& warning : job.warnings) faults.push_back("broken: " + warning);
  print_line(faults.empty() ? "\nNothing is slow or broken." : "");
  for (const std::string& line : faults) print_line(line);
  return job.warnings.empty() &&
         std::ranges::all_of(results, [](const PathResult& each) { return each.failure.empty(); });
}

}  // namespace

int test_cluster() {
  const std::string host = this_machine().nodename;
  process_modex().put(Space::user, host_key, std::as_bytes(std::span(host)));
  start_engine(ThreadLevel::single);
  Job& job = this_process->job;
  if (job.hosts().count() == 1) {
    await_other_ranks();
    leave_engine(Leaving::after_barrier);
    if (job.self() != 0) return 0;
    fail(ErrorClass::arg,
         "--cluster needs a job on two or more hosts, as in: weftrun -H a,b weft-info --cluster");
  }

  PathTester tester(*this_process);
  const std::vector<PathResult> results = tester.run();
  if (job.self() == 0 && !print_report(job, results))
    job.launcher().abort(1, "the cluster has a fault");
  try {
    await_other_ranks();
  } catch (const Error&) {
    // A path is broken, so rank 0 will end the job, and must print first.
    std::this_thread::sleep_for(4 * (process_engine->config().peer_timeout + time_for_path));
    throw;
  }
  leave_engine(Leaving::after_barrier);
  return 0;
}

}  // namespace weft::cluster
