// simulate FIRST-SEED COUNT: runs whole jobs of real engines, one for each seed.

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "core/base/files.hpp"
#include "core/base/words.hpp"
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

}  // namespace

int main(int argc, char** argv) try {
  const std::int64_t first = argc == 3 ? weft::parse_integer(argv[1]).value_or(-1) : -1;
  const std::int64_t count = argc == 3 ? weft::parse_integer(argv[2]).value_or(-1) : -1;
  weft::sim::expect(first >= 0 && count > 0, "usage: simulate FIRST-SEED COUNT");
  for (const int signal : {SIGSEGV, SIGABRT, SIGTERM}) std::signal(signal, name_seed);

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
