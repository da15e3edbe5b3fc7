#pragma once

#include <string>
#include <vector>

#include "core/dynamic/ports.hpp"
#include "core/object/errhandler.hpp"
#include "core/object/info.hpp"
#include "core/runtime/launchers/spawn_request.hpp"

namespace weft {

// One program of a spawn, as the caller gave it.
struct SpawnOrder {
  std::vector<std::string> command;
  int most = 0;
  Hints hints;
};

// Applies the info keys, and finds the program. Throws ErrorClass::spawn if it cannot be started.
SpawnRequest::Program plan_program(const SpawnOrder& order, int position);

// Adds the keys "bind_to" and "map_by" to the request.
void plan_layout(const SpawnOrder& order, SpawnRequest& request);

// When the key "timeout" runs out.
Deadline deadline_of(const SpawnOrder& order);

// What the key "mpi_initial_errhandler" asks for.
Errhandler::Action initial_errhandler(const SpawnOrder& order);

bool names_this_host(const std::string& host);

}  // namespace weft
