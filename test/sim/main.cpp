// simulate FIRST-SEED COUNT: runs whole jobs of real engines, one for each seed.
// simulate recovery FIRST-SEED COUNT: the same for jobs that recover from deaths.
// simulate deaths MOST-STEPS: kills at each step of recovery's algorithms, or at so many of each.

#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "core/base/files.hpp"
#include "core/base/words.hpp"
#include "test/sim/deaths.hpp"
#include "test/sim/dice.hpp"
#include "test/sim/program.hpp"

namespace {

std::string failure_line;

void name_seed(int signal) {
  weft::write_all(2, failure_line);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

weft::sim::Totals run_seeds(std::int64_t first, std::int64_t count) {
  weft::sim::Totals totals;
  for (std::int64_t seed = first; seed < first + count; ++seed) {
    failure_line = weft::text("seed {0} failed; replay it with: simulate {0} 1\n", seed);
    weft::sim::run(static_cast<std::uint32_t>(seed), totals);
  }
  return totals;
}

void recover_with_seeds(std::int64_t first, std::int64_t count) {
  std::int64_t deaths = 0;
  for (std::int64_t seed = first; seed < first + count; ++seed) {
    failure_line = weft::text("seed {0} failed; replay it with: simulate recovery {0} 1\n", seed);
    deaths += weft::sim::deaths::recover_over_engines(static_cast<std::uint32_t>(seed));
  }
  fmt::print("{} seeds: {} deaths\n", count, deaths);
  weft::sim::expect(count < 100 || deaths > count / 2, "too few ranks have died");
}

void kill_at_steps(int most_steps) {
  std::int64_t runs = 0;
  for (const int size : {2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 17, 33, 64, 65, 100, 256})
    runs += weft::sim::deaths::kill_at_each_step(size, size < 10 ? INT_MAX / 2 : most_steps);
  fmt::print("{} runs\n", runs);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string_view mode = argc > 1 ? argv[1] : "";
  const bool is_whole = argc == (mode == "recovery" ? 4 : 3);
  const std::int64_t first =
      is_whole && mode != "deaths" ? weft::parse_integer(argv[argc - 2]).value_or(-1) : 0;
  const std::int64_t count = is_whole ? weft::parse_integer(argv[argc - 1]).value_or(-1) : -1;
  weft::sim::expect(first >= 0 && count > 0 && count < INT_MAX / 2,
                    "usage: simulate [recovery] FIRST-SEED COUNT, or simulate deaths MOST-STEPS");
  for (const int signal : {SIGSEGV, SIGABRT, SIGTERM}) std::signal(signal, name_seed);
  if (mode == "deaths") kill_at_steps(static_cast<int>(count));
  if (mode == "recovery") recover_with_seeds(first, count);
  if (mode == "deaths" || mode == "recovery") return 0;

  const weft::sim::Totals all = run_seeds(first, count);
  fmt::print(
      "{} seeds: {} messages, {} short sends, {} immediate receives, {} reposts, {} cancelled "
      "sends, {} truncations, {} pieces, {} collectives, {} deaths\n",
      count, all.messages, all.short_sends, all.immediate_receives, all.reposts,
      all.cancelled_sends, all.truncations, all.pieces, all.collectives, all.deaths);
  if (count < 100) return 0;
  weft::sim::expect(run_seeds(first, 20).fingerprint == run_seeds(first, 20).fingerprint,
                    "a seed does not replay exactly");
  weft::sim::expect(
      std::min({all.short_sends, all.immediate_receives, all.reposts, all.deaths,
                all.cancelled_sends, all.truncations, all.pieces, all.collectives}) > 0,
      "some path was never taken");
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n{}", error.what(), failure_line);
  std::_Exit(1);
}
