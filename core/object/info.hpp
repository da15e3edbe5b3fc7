#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/object.hpp"

namespace weft {

// Keys with their values, in the order in which the keys were first set. A plain value: engine
// calls take `const Hints&`, and MPI_INFO_NULL arrives as an empty one.
class Hints {
 public:
  struct Entry {
    std::string key;
    std::string value;
  };

  constexpr Hints() = default;
  Hints(const Hints& other);
  Hints(Hints&& other) noexcept = default;
  Hints& operator=(const Hints& other) { return *this = Hints(other); }
  Hints& operator=(Hints&& other) noexcept = default;
  ~Hints() = default;

  std::optional<std::string_view> find(std::string_view key) const;
  void set(std::string_view key, std::string_view value);
  // Returns whether the key was there.
  bool erase(std::string_view key);

  std::size_t size() const;
  // `position` is below `size`.
  const Entry& at(std::size_t position) const;
  std::vector<Entry> entries() const;

 private:
  struct Table;
  struct Delete {
    void operator()(Table* table) const;
  };

  std::unique_ptr<Table, Delete> table_;  // null until a key is set
};

// Hints that the program holds by a handle.
class Info : public Object<Info> {
 public:
  static constexpr Index environment_index = 0;

  explicit Info(Hints hints = {}) : hints_(std::move(hints)) {}

  Hints& hints() { return hints_; }
  const Hints& hints() const { return hints_; }

 private:
  Hints hints_;
};

// What a process knows of itself without MPI: its command line, host and directory.
Hints describe_process();

// Sets the keys "command" and "argv" from a command line.
void describe_command(Hints& hints, const std::vector<std::string>& words);

}  // namespace weft
