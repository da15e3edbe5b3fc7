// The output is judged, and not the inputs, because only the linker knows which libraries and
// members of archives it takes. The inputs are searched only to name the cause of a refusal or of a
// failure.

#include "tools/wrapper/link_check.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "core/base/log.hpp"
#include "core/base/words.hpp"
#include "tools/common/linkage.hpp"

namespace weft {
namespace {

namespace fs = std::filesystem;

// The files that a link's command line names.
struct LinkLine {
  std::string output = "a.out";
  Command files;
  Command folders;    // after -L, and in LIBRARY_PATH
  Command libraries;  // after -l
};

LinkLine read_link_line(const Command& command) {
  LinkLine line;
  for (auto word = command.begin(); word != command.end(); ++word) {
    const auto value = [&] {
      return word->size() == 2 && word + 1 != command.end() ? *++word : word->substr(2);
    };
    if (word->starts_with("-o")) {
      line.output = value();
    } else if (word->starts_with("-L")) {
      line.folders.push_back(value());
    } else if (word->starts_with("-l")) {
      line.libraries.push_back(value());
    } else if (word->ends_with(".o") || word->ends_with(".a") ||
               word->find(".so") != std::string::npos) {
      line.files.push_back(*word);
    }
  }
  for (const std::string_view folder : split(environment("LIBRARY_PATH"), ':'))
    line.folders.emplace_back(folder);
  return line;
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

// Empty if there is none.
std::string find_library(const std::string& name, const LinkLine& line, Command compiler) {
  const Command files = name.starts_with(':') ? Command{name.substr(1)}
                                              : Command{"lib" + name + ".so", "lib" + name + ".a"};
  for (const fs::path folder : line.folders) {
    for (const std::string& file : files) {
      if (is_file(folder / file)) return folder / file;
    }
  }
  compiler.emplace_back();
  for (const std::string& file : files) {
    compiler.back() = "-print-file-name=" + file;
    const fs::path path(trim(output_of(compiler)));
    if (is_file(path)) return path.lexically_normal();
  }
  return "";
}

// C code for MPICH may leave no trace, since its handles are plain numbers. A call with one of
// those names the ABI when it runs.
const InstalledAbi* other_abi_by_symbols(const std::string& file, const InstalledAbi& wanted) {
  // A stripped file has only the second table.
  const std::string listing = "\n" +
                              output_of({"nm", "-P", "--no-sort", "--extern-only", "--", file}) +
                              output_of({"nm", "-P", "--no-sort", "--dynamic", "--", file});
  for (const InstalledAbi& abi : installed_abis) {
    if (&abi == &wanted) continue;
    for (const std::string_view symbol : words_of(abi.telling_symbols)) {
      const std::size_t at = listing.find(text("\n{}", symbol));
      if (at == std::string::npos) continue;
      const char type = listing[listing.find(' ', at) + 1];
      if (type != 'w' && type != 'v') return &abi;  // a tool for any MPI refers to them weakly
    }
  }
  return nullptr;
}

const InstalledAbi* other_abi_in(const std::string& file, const LinkLine& line,
                                 const InstalledAbi& wanted) {
  if (!is_file(file)) return nullptr;
  if (!file.ends_with(".o") && !file.ends_with(".a")) {
    try {
      for (const auto& [abi, soname] : trace_linkage(file, SymbolCheck::none, line.folders).abis) {
        if (abi != &wanted) return abi;
      }
    } catch (const Error& error) {
      log_line(text("the libraries of {} are not checked: {}", file, error.what()));
    }
  }
  return other_abi_by_symbols(file, wanted);
}

std::string explain_mixture(std::string_view part, const InstalledAbi& found,
                            const InstalledAbi& wanted) {
  return text(
      "{0} was built for the {1} ABI, and this link is for the {2} ABI; compile and link the whole "
      "program with --abi={1} (or WEFT_ABI={1}), or rebuild that part with --abi={2}",
      part, found.name, wanted.name);
}

// Empty if no input is known to be for another ABI.
std::string blame_an_input(const LinkLine& line, const Command& compiler,
                           const InstalledAbi& wanted) {
  Command files = line.files;
  for (const std::string& name : line.libraries)
    files.push_back(find_library(name, line, compiler));
  for (const std::string& file : files) {
    if (const InstalledAbi* found = other_abi_in(file, line, wanted))
      return explain_mixture(file, *found, wanted);
  }
  return "";
}

int status_of(const std::string& file, const Command& command) {
  pid_t child = 0;
  const int error =
      posix_spawn(&child, file.c_str(), nullptr, nullptr, argument_vector(command).data(), environ);
  if (error != 0) throw cannot_run(command.front(), error);
  int status = 0;
  if (waitpid(child, &status, 0) < 0) fail_system("wait for the compiler");
  return WIFSIGNALED(status) ? status_of_signal(WTERMSIG(status)) : WEXITSTATUS(status);
}

fs::file_time_type time_of(const std::string& file) {
  std::error_code ignored;
  return fs::last_write_time(file, ignored);
}

}  // namespace

int link_and_check(const std::string& file, const Command& command, const Command& compiler,
                   const InstalledAbi& abi) {
  const LinkLine line = read_link_line(command);
  const fs::file_time_type before = time_of(line.output);
  std::signal(SIGCHLD, SIG_DFL);  // if the caller ignores it, there is no status to wait for
  const int status = status_of(file, command);
  unsetenv("LD_PRELOAD");  // what the user's shell preloads is no part of the output
  if (status != 0) {
    const std::string cause = blame_an_input(line, compiler, abi);
    if (!cause.empty()) throw Refusal(status, cause);
    return status;
  }
  // The real output may have been named where this cannot see, as in a response file.
  if (time_of(line.output) == before) return 0;
  const InstalledAbi* found = other_abi_in(line.output, line, abi);
  if (found == nullptr) return 0;
  fs::remove(line.output);  // or make would take it for finished
  const std::string cause = blame_an_input(line, compiler, abi);
  throw Refusal(1,
                cause.empty() ? explain_mixture("a part of " + line.output, *found, abi) : cause);
}

}  // namespace weft
