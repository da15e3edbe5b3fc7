#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/common/program.hpp"
#include "tools/weftrun/hosts.hpp"
#include "tools/weftrun/layout.hpp"

namespace weft::weftrun {

// One of the programs that ':' joins on the command line.
struct Application {
  int ranks = 0;  // 0 until it is given or defaulted
  Command command;
  Command variables{};  // NAME=VALUE; of two with one name, the later counts
  std::string folder{};
};

// What goes before each line of output.
enum class Tags : std::uint8_t { none, rank, rank_and_stream };

// What --mca or one of its kin says.
struct McaOption {
  std::string name;
  std::string value;
  int application = -1;  // the one that it is for, or all
};

struct Options {
  std::vector<Application> applications;
  Layout layout;
  Hosts hosts;
  Command exported;  // names of weftrun's own variables that must reach other hosts
  std::vector<McaOption> mca;
  Tags tags = Tags::none;
  int timeout = 0;  // seconds
  int universe_size = 0;
};

// Empty if the command line asked for help or the version, which has then been printed.
std::optional<Options> parse_options(const Command& arguments);

// The weft-exec command that runs `command` with the application's variables and folder.
Command through_weft_exec(const Application& application, const Command& command);

}  // namespace weft::weftrun
