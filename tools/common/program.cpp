#include "tools/common/program.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "core/base/files.hpp"
#include "core/base/log.hpp"
#include "core/base/words.hpp"

namespace weft {
namespace {

bool is_executable(const std::string& path) {
  return access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path);
}

}  // namespace

int run_program(const char* name, int argc, char** argv, int (*body)(const Command&)) {
  try {
    set_log_prefix(name);
    return body(Command(argv + std::min(argc, 1), argv + argc));
  } catch (const Refusal& refusal) {
    log_line(refusal.what());
    return refusal.status();
  } catch (const Error& error) {
    log_line(error.what());
    return error.error_class() == ErrorClass::arg ? status_usage : 1;
  } catch (const std::exception& error) {
    log_line(error.what());
    return 1;
  }
}

std::filesystem::path program_folder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

// The programs lie one folder below the prefix, in the build tree as well.
std::filesystem::path prefix() { return program_folder().parent_path(); }

std::filesystem::path library_folder() { return prefix() / WEFT_LIBDIR; }

std::filesystem::path vendor_folder() { return library_folder() / "weft"; }

std::vector<std::string> find_on_path(const std::string& name) {
  const std::string_view path = environment("PATH");
  std::vector<std::string> found;
  for (const std::string_view folder : split(path.empty() ? "/bin:/usr/bin" : path, ':')) {
    std::string file = text("{}/{}", folder.empty() ? "." : folder, name);
    if (is_executable(file)) found.push_back(std::move(file));
  }
  return found;
}

std::string find_program(const std::string& name) {
  const bool bare = name.find('/') == std::string::npos;
  if (bare) {
    if (const auto found = find_on_path(name); !found.empty()) return found.front();
  }
  const std::string file = bare ? "./" + name : name;
  if (name.empty() || access(file.c_str(), X_OK) < 0)
    throw cannot_run(name, name.empty() ? ENOENT : errno);
  if (!is_executable(file)) throw cannot_run(name, EISDIR);
  return file;
}

std::vector<char*> argument_vector(const Command& command) {
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  return arguments;
}

Refusal cannot_run(const std::string& program, int error_number) {
  return {error_number == ENOENT ? status_not_found : status_cannot_run,
          text("cannot run {}: {}", shell_line({program}), std::strerror(error_number))};
}

void execute(const std::string& file, const Command& command) {
  const auto arguments = argument_vector(command);
  execvp(file.c_str(), arguments.data());
  throw cannot_run(command.front(), errno);
}

void print_line(std::string_view line) {
  if (!write_all(STDOUT_FILENO, text("{}\n", line))) fail_system("write to standard output");
}

}  // namespace weft
