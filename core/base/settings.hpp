#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace weft {

// The values of the WEFT_ environment variables. A new setting is a member here and a row of the
// table in settings.cpp, which holds its default.
struct Settings {
  std::vector<std::string> transports;
  std::string direct_copy;
  std::string interface;
  std::int64_t tcp_timeout{};
  std::string exchange;
  std::int64_t fabric_timeout{};
  std::int64_t connect_timeout{};
  std::string names_dir;
  bool verbose{};
  bool stats{};
  bool check{};
  std::vector<std::string> check_suppress;
  bool buffering{};
  std::string trace;
  std::int64_t trace_events{};
  std::string deadlock;
  bool fault_tolerance{};
  std::int64_t start_timeout{};
  std::string initial_errhandler;
  bool backtrace{};
  bool audit{};
  std::int64_t grace{};
  std::vector<std::string> launchers;
  std::string abi;
  std::string cc;
  std::string cxx;
  std::string fc;
};

// A row of the table. The member's type decides how the value is read: a switch, a count, a word
// or a list of words joined by commas.
struct Setting {
  std::string_view name;
  std::variant<bool Settings::*, std::int64_t Settings::*, std::string Settings::*,
               std::vector<std::string> Settings::*>
      member;
  std::string_view default_value;
  std::string_view choices;  // the words allowed, joined by commas; empty allows any
  std::string_view help;
  // When a tool may change it through MPI_T.
  enum class Change : std::uint8_t { never, before_start, at_any_time } change = Change::never;
  // The range of a count. As seconds, the most still fits a clock's nanoseconds.
  std::int64_t least = 0;
  std::int64_t most = 1'000'000'000;

  // An empty variable counts as not given.
  bool given() const;
  std::string_view value() const;
  // Describes the accepted values: "0 or 1".
  std::string accepted() const;
};

std::span<const Setting> setting_table();

// Reads the environment on the first call. A bad value throws an Error with the accepted ones.
const Settings& settings();

// Whether the job is to outlive its ranks, by Weft's setting or by what a vendor's launcher sets.
bool wants_fault_tolerance();

// Overrides the environment for this process. A bad value throws, and changes nothing.
void change_setting(const Setting& setting, std::string value);

// Whether the user set this variable, even if to its default: `setting_given("WEFT_TRANSPORTS")`.
bool setting_given(std::string_view name);

// Logs each WEFT_ variable that is no setting, with the nearest name. One process a job calls it.
void point_out_unknown_settings();

}  // namespace weft
