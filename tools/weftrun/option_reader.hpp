#pragma once

#include <deque>
#include <string>
#include <string_view>

#include "tools/weftrun/options.hpp"

namespace weft::weftrun {

// Gathers what the options say. A command line is read a program at a time.
class OptionReader {
 public:
  // What is said of one program, or of all.
  struct Scope : Application {
    std::string host_list;
    std::string path;
    bool inherits = true;
  };

  explicit OptionReader(const Command& arguments);

  // Makes `words` those up to the next ':'. False if there are no more.
  bool next_segment();
  // Takes what is left of `words` as the program and its arguments.
  void end_segment();
  Options finish();

  Scope& current() { return programs_.back(); }
  // As Open MPI's users expect, what comes before the first program is for all of them.
  Scope& first_or_current() { return programs_.size() == 1 ? shared : current(); }

  // NAME=VALUE sets a variable, and NAME passes it on.
  void add_variable(Scope& to, std::string_view word);
  // `pair` is NAME[SEPARATOR]=VALUE.
  void extend_variable(std::string_view pair, bool at_front);
  void add_mca(std::string_view pair, bool for_all);
  void read_configuration(const std::string& path);
  void read_tuning_files(std::string_view paths);
  // These put the options that the value stands for at the front of `words`.
  void read_runtime_options(std::string_view list);
  void read_displays(std::string_view list);

  Options options;
  Scope shared;
  std::deque<std::string> words;  // still to be read, of the present segment
  enum class Request : std::uint8_t { job, help, manual, version } request = Request::job;

 private:
  Application finish_program(Scope& program) const;

  std::vector<Scope> programs_;
  std::deque<Command> segments_;  // still to be read
  bool has_file_ = false;
};

// Zero is no limit, as with the vendors' launchers.
int parse_timeout(std::string_view option, std::string_view value);

}  // namespace weft::weftrun
