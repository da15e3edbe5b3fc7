#pragma once

#include <cstdint>

namespace weft::sim {

// What some runs have done, which shows that the program reaches it.
struct Totals {
  std::uint64_t messages = 0;
  std::uint64_t short_sends = 0;
  std::uint64_t immediate_receives = 0;
  std::uint64_t reposts = 0;
  std::uint64_t cancelled_sends = 0;
  std::uint64_t truncations = 0;
  std::uint64_t pieces = 0;
  std::uint64_t collectives = 0;
  std::uint64_t deaths = 0;
  std::uint64_t fingerprint = 0;  // of every outcome and its time
};

// Runs the random program of this seed on its job. Throws if an outcome is wrong.
void run(std::uint32_t seed, Totals& totals);

}  // namespace weft::sim
