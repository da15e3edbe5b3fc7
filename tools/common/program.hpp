#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/base/command.hpp"
#include "core/base/error.hpp"

// What Weft's command-line programs have in common.
namespace weft {

// Exit statuses, as the shell uses them.
inline constexpr int status_usage = 2;
inline constexpr int status_cannot_run = 126;
inline constexpr int status_not_found = 127;
constexpr int status_of_signal(int signal) { return 128 + signal; }

// Ends the program with this message and status.
class Refusal : public Error {
 public:
  Refusal(int status, std::string cause)
      : Error(ErrorClass::other, std::move(cause)), status_(status) {}
  int status() const { return status_; }

 private:
  int status_;
};

// The body of `main`: runs `body` on the arguments, and reports what it throws under `name`.
int run_program(const char* name, int argc, char** argv, int (*body)(const Command&));

// Where Weft is installed or built, found from the running program's own path.
std::filesystem::path prefix();
std::filesystem::path program_folder();
std::filesystem::path library_folder();
// Holds the libraries that bear the vendors' names.
std::filesystem::path vendor_folder();

// The executable files of this name on PATH, in order.
std::vector<std::string> find_on_path(const std::string& name);
// Like other MPI launchers, looks on PATH and then in the current folder. Throws a Refusal.
std::string find_program(const std::string& name);

// `command` as exec takes it; valid while `command` lives.
std::vector<char*> argument_vector(const Command& command);
Refusal cannot_run(const std::string& program, int error_number);
// Replaces this process with `file`, which is looked for on PATH if it has no slash.
[[noreturn]] void execute(const std::string& file, const Command& command);

// Writes to standard output, or throws.
void print_line(std::string_view line);

}  // namespace weft
