#pragma once

#include "core/runtime/launchers/launcher.hpp"

// Backtraces of a rank that fails, for a launcher that shows them. With any other, these do
// nothing.
namespace weft {

// Handles the signals of a crash for which the program has no handler of its own. The process
// still dies of the signal, at the same instruction.
void install_crash_handler(Launcher& launcher);

bool sends_backtraces();

// For a rank that is about to abort. If the walk is stuck, it prints the reason and exits.
void send_abort_backtrace(int status, std::string_view reason);

}  // namespace weft
