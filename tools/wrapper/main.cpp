// weftcc, weftcxx and weftfort: run the compiler with Weft's header and library added. They are no
// ordinary command lines, since every word that is not their own is the compiler's.

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <map>
#include <optional>

#include "core/base/files.hpp"
#include "core/base/settings.hpp"
#include "core/base/words.hpp"
#include "tools/common/abis.hpp"
#include "tools/common/program.hpp"
#include "tools/wrapper/link_check.hpp"

namespace weft {
namespace {

struct Language {
  const char* wrapper;
  std::string_view compiler_option;
  std::string_view compiler_variables;  // in order of precedence
  std::string Settings::*compiler;
  std::string_view InstalledAbi::*libraries;
};

namespace languages {
constexpr Language c{"weftcc", "-cc=", "WEFT_CC MPICH_CC OMPI_CC", &Settings::cc,
                     &InstalledAbi::c_libraries};
constexpr Language cxx{"weftcxx", "-cxx=", "WEFT_CXX MPICH_CXX OMPI_CXX", &Settings::cxx,
                       &InstalledAbi::cxx_libraries};
constexpr Language fortran{"weftfort", "-fc=", "WEFT_FC MPICH_FC OMPI_FC", &Settings::fc,
                           &InstalledAbi::fortran_libraries};
}  // namespace languages

constexpr const Language& language = languages::WEFT_LANGUAGE;

constexpr const char* help = R"(Usage: {} [OPTION...] COMPILER-ARGUMENT...
Compiles and links with Weft. Options other than these go to the compiler.
  --abi=standard|mpich|openmpi  The ABI to build for (default: WEFT_ABI, or standard)
  --no-abi-check                Also link what was built for another ABI
  {:<29} The compiler to run
  -show                         Print the command, and run nothing
  --showme:QUERY                Print the flags or facts that a build system needs:
                                compile, link, incdirs, libdirs, libs, command, version)";

// The command line, sorted.
struct Request {
  std::string abi = settings().abi;
  std::string compiler;
  std::optional<std::string> query;
  bool check_abi = true;
  Command passed;
};

bool is_one_of(std::string_view word, std::string_view list) {
  const auto words = words_of(list);
  return std::find(words.begin(), words.end(), word) != words.end();
}

Command each_word(std::string_view list, std::string_view flag = "") {
  Command words;
  for (const std::string_view word : words_of(list)) words.push_back(text("{}{}", flag, word));
  return words;
}

Command join(std::initializer_list<Command> parts) {
  Command whole;
  for (const Command& part : parts) whole.insert(whole.end(), part.begin(), part.end());
  return whole;
}

std::string default_compiler() {
  for (const std::string_view variable : words_of(language.compiler_variables)) {
    if (!environment(variable).empty()) return std::string(environment(variable));
  }
  return settings().*language.compiler;
}

// Both vendors' spellings, with one dash or two.
std::optional<std::string> query_named(std::string_view word) {
  if (word.starts_with("--")) word.remove_prefix(1);
  if (word.starts_with("-showme:")) return std::string(word.substr(word.find(':') + 1));
  if (is_one_of(word, "-show -showme")) return "show";
  if (is_one_of(word, "-compile-info -compile_info")) return "compile-info";
  if (is_one_of(word, "-link-info -link_info")) return "link-info";
  if (word == "-show-compile-info") return "compile";
  if (word == "-show-link-info") return "link";
  return std::nullopt;
}

Request parse(const Command& arguments) {
  Request request;
  request.compiler = default_compiler();
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    if (*word == "--abi") {
      request.abi = word + 1 != arguments.end() ? *++word : "";
    } else if (word->starts_with("--abi=")) {
      request.abi = word->substr(word->find('=') + 1);
    } else if (*word == "--no-abi-check") {
      request.check_abi = false;
    } else if (word->starts_with(language.compiler_option)) {
      request.compiler = word->substr(language.compiler_option.size());
    } else if (const auto query = query_named(*word)) {
      request.query = query;
    } else {
      request.passed.push_back(*word);
    }
  }
  return request;
}

const InstalledAbi& abi_named(const std::string& name) {
  for (const InstalledAbi& abi : installed_abis) {
    if (abi.name == name) return abi;
  }
  fail(ErrorClass::arg, "--abi={} is not valid; accepted: standard, mpich, openmpi", name);
}

// A file's path is taken whole. Anything else may be several words, as "ccache gcc" is.
Command compiler_command(const std::string& compiler) {
  std::error_code ignored;
  Command command =
      std::filesystem::is_regular_file(compiler, ignored) ? Command{compiler} : each_word(compiler);
  if (command.empty()) fail(ErrorClass::arg, "the compiler's name is empty");
  return command;
}

// A makefile's names for a vendor's libraries would bring in a second ABI. With that vendor's ABI
// its Fortran and C++ libraries work over Weft, and objects that were built with its modules need
// them.
Command without_vendors_libraries(const Command& passed, const InstalledAbi& abi) {
  Command kept;
  for (const std::string& word : passed) {
    const std::string name = word.starts_with("-l") ? word.substr(2) : "";
    if (is_one_of(name, WEFT_NAMES_OF_MPI_ABI)) continue;
    if (abi.name == "standard" && is_one_of(name, WEFT_NAMES_OF_WEFT_CXX)) {
      kept.emplace_back("-lweft_cxx");
    } else if (abi.name == "standard" && is_one_of(name, WEFT_NAMES_OF_WEFT_FORTRAN)) {
      kept.emplace_back("-lweft_fortran");
    } else {
      kept.push_back(word);
    }
  }
  return kept;
}

// Of a flag such as -fNAME, which a later -fno-NAME undoes.
bool is_on(const std::string& name, const Command& command) {
  const auto last = std::find_if(command.rbegin(), command.rend(), [&](const std::string& word) {
    return word == "-f" + name || word == "-fno-" + name;
  });
  return last != command.rend() && *last == "-f" + name;
}

bool is_fortran_that_names_mpi(const std::string& file) {
  const std::string ending = std::filesystem::path(file).extension();
  return boost::istarts_with(ending, ".f") &&
         boost::icontains(read_file(file).value_or(""), "mpi_");
}

// What goes before and after the user's words.
struct Flags {
  Command first;
  Command last;
};

// With 8-byte default integers, the library would read half of one and write half of a result. So
// every call gets an interface, also from mpif.h, and a mismatch must be an error.
Flags language_flags(const Command& command, const InstalledAbi& abi) {
  if (&language != &languages::fortran) return {};
  const auto calls_mpi = [&] { return std::ranges::any_of(command, is_fortran_that_names_mpi); };
  const bool all_wide = std::ranges::count(command, "-finteger-4-integer-8") != 0;
  if (all_wide && calls_mpi()) {
    fail(ErrorClass::arg,
         "-finteger-4-integer-8 leaves no 4-byte integers for MPI's arguments; compile the files "
         "that call MPI without it");
  }
  // With mpif.h, one file passes buffers of different types to the same procedure.
  if (!all_wide && !is_on("default-integer-8", command)) return {{"-fallow-argument-mismatch"}, {}};
  return {{"-I" + (abi.header_folder() / "wide").native()},
          calls_mpi() ? Command{"-fno-allow-argument-mismatch"} : Command{}};
}

// Given a library, a compiler links even when it was asked only for its version.
bool links(const Command& passed) {
  const auto stops_early = [](const std::string& word) {
    return is_one_of(word, "-c -S -E -M -MM -fsyntax-only");
  };
  const auto is_input = [](const std::string& word) {
    return !word.starts_with('-') || word == "-" || word.starts_with("-l") ||
           word.starts_with("-Wl,");
  };
  return std::none_of(passed.begin(), passed.end(), stops_early) &&
         std::any_of(passed.begin(), passed.end(), is_input);
}

std::string find_compiler(const std::string& name) {
  std::string file = find_program(name);
  if (std::filesystem::equivalent(file, "/proc/self/exe"))
    fail(ErrorClass::arg, "the compiler {} is this wrapper itself", name);
  return file;
}

// The user's folders may hold another libmpi.so, so one with nothing but Weft's goes before them.
Command folder_before_the_users(const Command& passed, const InstalledAbi& abi) {
  const auto is_folder = [](const std::string& word) { return word.starts_with("-L"); };
  if (abi.folder() != vendor_folder() || std::ranges::none_of(passed, is_folder)) return {};
  return {"-L" + abi.folder().native()};
}

int run(const Command& arguments) {
  point_out_unknown_settings();
  if (arguments == Command{"--help"}) {
    print_line(text(help, language.wrapper, text("{}COMMAND", language.compiler_option)));
    return 0;
  }
  const Request request = parse(arguments);
  const InstalledAbi& abi = abi_named(request.abi);
  const Command compiler = compiler_command(request.compiler);
  const std::string mpi_headers = abi.header_folder();
  const std::string own_headers = include_folder();
  const std::string folder = abi.folder();
  const Command link_flags =
      join({{"-L" + folder, "-Wl,-rpath," + folder}, each_word(abi.*language.libraries, "-l")});
  // Weft's mpi.h comes before any other, but the rest of the prefix after the user's folders.
  const Command passed = without_vendors_libraries(request.passed, abi);
  const Flags flags = language_flags(join({compiler, passed}), abi);
  const Command front = join({compiler, flags.first, {"-I" + mpi_headers}});
  const Command back = join({passed, flags.last, {"-I" + own_headers}});
  const Command compiling = join({front, back});
  const Command linking = join({front, folder_before_the_users(passed, abi), back, link_flags});
  const Command& needed = links(passed) ? linking : compiling;
  if (!request.query) {
    const std::string file = find_compiler(compiler.front());
    if (!links(passed) || !request.check_abi) execute(file, needed);
    return link_and_check(file, linking, compiler, abi);
  }

  const std::map<std::string, Command> answers = {
      {"show", passed.empty() ? linking : needed},
      {"compile-info", compiling},
      {"link-info", linking},
      {"compile", join({flags.first, {"-I" + mpi_headers, "-I" + own_headers}})},
      {"link", link_flags},
      {"incdirs", {mpi_headers, own_headers}},
      {"libdirs", {folder}},
      {"libs", each_word(abi.*language.libraries)},
      {"command", compiler},
      {"version", {text("{}:", language.wrapper), "Weft", WEFT_VERSION}},
  };
  const auto answer = answers.find(*request.query);
  if (answer == answers.end()) {
    fail(ErrorClass::arg, "--showme:{} is not a query; see {} --help", *request.query,
         language.wrapper);
  }
  print_line(shell_line(answer->second));
  return 0;
}

}  // namespace
}  // namespace weft

int main(int argc, char** argv) {
  return weft::run_program(weft::language.wrapper, argc, argv, weft::run);
}
