// weft-exec PROGRAM ARG...: redirects one program to Weft and becomes it.

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "tools/common/program.hpp"
#include "tools/common/redirect.hpp"

namespace weft {
namespace {

constexpr const char* usage =
    "Usage: weft-exec [--env=NAME=VALUE]... [--wdir=FOLDER] PROGRAM [ARGUMENT...]\n"
    "Runs PROGRAM on Weft in place of the MPI library that it was built for: alone, or as a rank\n"
    "under srun or another MPI's launcher.";

// False if `word` is not an option that prepares the program's surroundings.
bool obey(const std::string& word) {
  const std::string value = word.substr(word.find('=') + 1);
  if (word.starts_with("--env=")) {
    const std::size_t equals = value.find('=');
    if (equals == std::string::npos ||
        setenv(value.substr(0, equals).c_str(), value.c_str() + equals + 1, 1) < 0) {
      fail(ErrorClass::arg, "{} is not --env=NAME=VALUE", word);
    }
    return true;
  }
  if (!word.starts_with("--wdir=")) return false;
  if (chdir(value.c_str()) < 0)
    fail(ErrorClass::arg, "cannot run in {}: {}", value, std::strerror(errno));
  setenv("PWD", std::filesystem::current_path().c_str(), 1);
  return true;
}

int run(const Command& words) {
  const Command arguments(std::ranges::find_if_not(words, obey), words.end());
  const std::string first = arguments.empty() ? "" : arguments.front();
  if (first == "--help" || first == "-h" || first == "--version") {
    print_line(first == "--version" ? "weft-exec (Weft) " WEFT_VERSION : usage);
    return 0;
  }
  if (first.starts_with('-') && first != "--") {
    fail(ErrorClass::arg, "{} is not an option\n{}", first, usage);
  }
  const Command command(arguments.begin() + (first == "--" ? 1 : 0), arguments.end());
  if (command.empty()) fail(ErrorClass::arg, "no program is given\n{}", usage);
  const std::string file = find_program(command.front());
  redirect_to_weft({file});
  execute(file, command);
}

}  // namespace
}  // namespace weft

int main(int argc, char** argv) { return weft::run_program("weft-exec", argc, argv, weft::run); }
