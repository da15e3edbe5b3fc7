#include "core/watch/call_site.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>
#include <unwind.h>

#include <cstring>
#include <filesystem>

#include "core/runtime/launchers/stack_frame.hpp"
#include "datatypes/text.hpp"

namespace weft {
namespace {

constexpr int max_stack_depth = 64;

struct WalkedFrame {
  const char* file;  // empty for the program itself
  const char* symbol;
  std::uint64_t offset;
  bool interrupted;  // by a signal
};

// Goes outwards while `visit` returns true. Allocates nothing.
template <class Visit>
void walk_stack(Visit visit) {
  const auto step = [](_Unwind_Context* context, void* visitor) {
    int interrupted = 0;
    std::uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
    // A return address may already belong to the next line.
    if (interrupted == 0) --address;
    Dl_info info{};
    link_map* object = nullptr;
    if (dladdr1(reinterpret_cast<void*>(address), &info, reinterpret_cast<void**>(&object),
                RTLD_DL_LINKMAP) == 0)
      return _URC_NO_REASON;
    const WalkedFrame frame{object->l_name, info.dli_sname != nullptr ? info.dli_sname : "",
                            address - object->l_addr, interrupted != 0};
    return (*static_cast<Visit*>(visitor))(frame) ? _URC_NO_REASON : _URC_NORMAL_STOP;
  };
  _Unwind_Backtrace(step, &visit);
}

// The launcher may have another working folder. `path` starts as zeros.
void write_full_path(const char* file, std::span<char> path) {
  const std::size_t room = path.size() - 2;
  if (*file == '\0' && readlink("/proc/self/exe", path.data(), room) >= 0) return;
  if (*file != '/' && getcwd(path.data(), room) != nullptr) path[std::strlen(path.data())] = '/';
  const std::size_t used = std::strlen(path.data());
  std::string_view(file).copy(&path[used], path.size() - 1 - used);
}

}  // namespace

bool is_mpi_library(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.starts_with("libmpi") || name.starts_with("libweft");
}

std::string full_path_of(const char* file) {
  std::error_code ignored;
  return std::filesystem::canonical(*file != '\0' ? file : "/proc/self/exe", ignored);
}

std::vector<SourceLine> find_source_lines(std::span<const CallSite> sites) {
  std::map<std::string, std::set<std::uint64_t>> offsets;
  for (const CallSite& site : sites) {
    if (site.line == 0 && !site.file.empty()) offsets[site.file].insert(site.offset);
  }
  std::map<std::string, std::map<std::uint64_t, std::vector<SourceLine>>> found;
  for (const auto& [file, wanted] : offsets) found[file] = find_source_lines(file, wanted);

  std::vector<SourceLine> lines;
  for (const CallSite& site : sites) {
    SourceLine& line = lines.emplace_back();
    if (site.line != 0) line.place = text("{}:{}", site.file, site.line);
    if (site.line != 0 || site.file.empty()) continue;
    // The C++ classes are inlined into the program.
    for (const SourceLine& inlined : found[site.file][site.offset]) {
      line = inlined;
      if (!inlined.function.starts_with("MPI::")) break;
    }
    if (line.place.empty()) line.place = text("{}+{:#x}", site.file, site.offset);
  }
  return lines;
}

CallSite find_call_site() {
  CallSite site;
  int depth = 0;
  walk_stack([&](const WalkedFrame& frame) {
    // The cold part of an entry point has no symbol, so the call's name may stay unknown.
    if (!is_mpi_library(frame.file)) {
      site.file = full_path_of(frame.file);
      site.offset = frame.offset;
      return false;
    }
    if (site.call.empty()) site.call = mpi_call_named(frame.symbol);
    return ++depth < max_stack_depth;
  });
  return site;
}

void send_backtrace(Launcher& launcher, bool in_handler) {
  int depth = 0;
  walk_stack([&](const WalkedFrame& walked) {
    in_handler &= !walked.interrupted;
    if (in_handler) return true;
    StackFrame frame{.offset = walked.offset, .in_mpi_library = is_mpi_library(walked.file)};
    std::string_view(walked.symbol).copy(frame.symbol.data(), frame.symbol.size() - 1);
    write_full_path(walked.file, frame.file);
    launcher.take_frame(frame);
    return ++depth < max_stack_depth;
  });
}

}  // namespace weft
