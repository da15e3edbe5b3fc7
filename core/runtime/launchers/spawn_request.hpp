#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace weft {

// A job that a running one asks for.
struct SpawnRequest {
  struct Program {
    std::vector<std::string> command;  // starts with the program's absolute path
    int ranks = 0;
    int appnum = 0;
    std::string folder;                    // to run in
    std::string host;                      // empty for any
    std::vector<std::string> variables{};  // NAME=VALUE
  };

  // How `weftrun --spawned` finds what it needs: a file with the request, and a pipe to hold open
  // for as long as the job runs.
  static constexpr const char* option = "--spawned";
  static constexpr int request_descriptor = 3;
  static constexpr int life_descriptor = 4;

  std::vector<Program> programs;
  std::string parent_port;
  int universe_size = 1;
  std::string tools;  // the folder of Weft's programs
  // As weftrun's --bind-to and --map-by, or empty.
  std::string binding{};
  std::string mapping{};

  std::vector<std::byte> encode() const;
  static SpawnRequest decode(std::span<const std::byte> bytes);
};

}  // namespace weft
