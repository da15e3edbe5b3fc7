#pragma once

#include <cstdint>

namespace weft::sim::deaths {

// Runs agreements, shrinks and revocations among so many members with no engines, again and again,
// with deaths at each step, or at `most_steps` evenly spread ones. Returns the number of runs, and
// throws if survivors differ or wait.
std::int64_t kill_at_each_step(int size, int most_steps);

// Has real engines revoke, agree, shrink and agree again while some die. The seed decides all.
// Returns the number of deaths.
int recover_over_engines(std::uint32_t seed);

}  // namespace weft::sim::deaths
