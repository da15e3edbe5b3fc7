#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/p2p/match/team.hpp"

namespace weft::mpit {

struct PerformanceVariable {
  // A level is always on and can only be read. The others count from zero for each handle.
  enum class Class : std::uint8_t { level, counter, aggregate };

  std::string name;
  std::string help;
  std::string_view category;
  Class variable_class;
  bool of_communicator;
  // The team is null unless `of_communicator`.
  std::function<std::uint64_t(Engine&, const Team*)> sample;
};

std::vector<PerformanceVariable> list_performance_variables();

// One handle's view of a variable. Before MPI starts, nothing has been counted.
class Meter {
 public:
  // `engine` is null until MPI starts, and is read for each sample.
  Meter(Engine* const& engine, const PerformanceVariable& variable, std::optional<Team> team)
      : engine_(engine), variable_(variable), team_(std::move(team)), running_(continuous()) {}

  bool continuous() const { return variable_.variable_class == PerformanceVariable::Class::level; }

  std::uint64_t read() const { return offset_ + live_part(); }
  // These two are not for a continuous variable.
  void write(std::uint64_t value) { offset_ = value - live_part(); }
  void set_running(bool running);

 private:
  std::uint64_t live_part() const;

  Engine* const& engine_;
  const PerformanceVariable& variable_;
  std::optional<Team> team_;
  bool running_;
  std::uint64_t offset_ = 0;  // modulo 2^64
};

}  // namespace weft::mpit
