#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/common/program.hpp"
#include "tools/weftrun/hosts.hpp"
#include "tools/weftrun/layout.hpp"
#include "tools/weftrun/streams.hpp"

namespace weft::weftrun {

// One of the programs that ':' joins on the command line.
struct Application {
  int ranks = 0;  // 0 until it is given or defaulted
  Command command;
  Command variables{};  // NAME=VALUE; of two with one name, the later counts
  std::string folder{};
  Command unset{};  // names of variables that it must not inherit
  Hosts hosts{};    // its own, if the programs differ in that
};

// What --mca or one of its kin says.
struct McaOption {
  std::string name;
  std::string value;
  int application = -1;  // the one that it is for, or all
};

// What is to be printed about the job.
struct Reports {
  bool allocation = false;
  bool map = false;
  bool bindings = false;
  bool processes = false;
  bool exit_codes = false;
  std::string pid_file;  // or "-" for output, or "+" for errors
};

struct Options {
  std::vector<Application> applications;
  Command agent;  // goes before each program

  Layout layout;
  std::string memory_policy;
  int gpus_each = -1;

  Hosts hosts;
  Hosts added_hosts;
  int host_order = 0;  // 1 for rising slots, -1 for falling
  int max_hosts = 0;
  std::string rank_map;
  std::vector<int> host_of_rank;  // places in `hosts`; empty if a launcher's own rules do

  Command exported;     // names of weftrun's own variables that must reach other hosts
  Command hydra_words;  // for MPICH's launcher, if it gets the job
  Command rank_prefix;  // what another launcher starts each rank through, before weft-exec
  std::vector<McaOption> mca;

  Streams streams;
  Reports reports;
  bool launches = true;
  bool failure_ends_job = true;  // for a rank that never calls MPI_Init
  int timeout = 0;               // seconds
  int universe_size = 0;
};

// The weft-exec command that runs `command` with the application's variables and folder.
Command through_weft_exec(const Application& application, const Command& command);

// The name itself; or, if it ends in '*', those of weftrun's variables that begin so.
Command variables_called(std::string_view name);

}  // namespace weft::weftrun
