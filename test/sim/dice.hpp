#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <stdexcept>

#include <fmt/format.h>

namespace weft::sim {

// The one source of chance in a run.
class Dice {
 public:
  explicit Dice(std::uint32_t seed) : random_(seed) {}

  int below(std::int64_t bound) { return static_cast<int>(random_() % bound); }
  int between(int least, int most) { return least + below(most - least + 1); }
  bool one_in(int times) { return below(times) == 0; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }

 private:
  std::mt19937 random_;
};

// What the fakes of one job share.
struct World {
  // A delay or a refusal, of which there are none while the job settles.
  bool hinders(int one_in) { return !calm && dice.one_in(one_in); }
  bool is_cut(int one, int other) const {
    return one != other && (one == victim || other == victim);
  }

  Dice dice;
  int ranks = 0;
  int ranks_per_host = 1;
  int victim = -1;  // is cut off from all others, which to them is its death
  bool calm = false;
  bool ending = false;
  std::uint64_t events = 0;  // counts what moves, to tell when nothing does
};

template <class... Args>
void expect(bool holds, fmt::format_string<Args...> format, Args&&... arguments) {
  if (!holds) throw std::logic_error(fmt::format(format, std::forward<Args>(arguments)...));
}

}  // namespace weft::sim
