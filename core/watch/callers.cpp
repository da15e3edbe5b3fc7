#include "core/watch/callers.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

#include <optional>

#include "core/watch/symbols.hpp"

// This runs for each new site of a program, and so avoids dladdr, which reads all of a file's
// symbols: in a large library that takes a million instructions.
namespace weft {
namespace {

constexpr std::size_t most_layers = 16;
// The member functions of the C++ classes make their calls within so many bytes, even unoptimised.
constexpr std::uintptr_t longest_member_function = 512;

struct LoadedFile {
  const char* name;
  std::uintptr_t base;
};

std::optional<LoadedFile> file_holding(std::uintptr_t address) {
  struct Search {
    std::uintptr_t address;
    std::optional<LoadedFile> found{};
  } search{address};
  const auto look_in = [](dl_phdr_info* file, std::size_t /*size*/, void* state) {
    Search& own = *static_cast<Search*>(state);
    if (own.address < file->dlpi_addr) return 0;
    for (const ElfW(Phdr) & part : std::span(file->dlpi_phdr, file->dlpi_phnum)) {
      if (part.p_type == PT_LOAD && own.address - file->dlpi_addr - part.p_vaddr < part.p_memsz)
        own.found = {file->dlpi_name, file->dlpi_addr};
    }
    return own.found ? 1 : 0;
  };
  dl_iterate_phdr(look_in, &search);
  return search.found;
}

// A wrapper is the program's own function of that name, or any in a library that has one.
bool is_pmpi_wrapper(const LoadedFile& file, std::uintptr_t function, const char* call) {
  const auto interceptor = reinterpret_cast<std::uintptr_t>(dlsym(RTLD_DEFAULT, call));
  if (*file.name == '\0') return function == interceptor;
  const std::optional<LoadedFile> home = file_holding(interceptor);
  return home && home->base == file.base;
}

// A program may have its own copies of them.
bool is_member_of_cxx_class(const LoadedFile& file, std::uintptr_t function,
                            std::uintptr_t address) {
  if (address - function > longest_member_function ||
      dlsym(RTLD_DEFAULT, "_ZN3MPI10COMM_WORLDE") == nullptr) {
    return false;
  }
  const std::string symbol = function_symbol_at(full_path_of(file.name), function - file.base);
  return symbol.starts_with("_ZN3MPI") || symbol.starts_with("_ZNK3MPI");
}

Caller describe_caller(_Unwind_Context* frame, const char* call) {
  Caller caller{_Unwind_GetIP(frame),
                reinterpret_cast<const std::byte*>(_Unwind_GetCFA(frame)),
                false,
                {call, ""}};
  // A return address may already belong to the next line.
  const std::uintptr_t address = caller.return_address - 1;
  const std::optional<LoadedFile> file = file_holding(address);
  if (!file) return caller;
  const std::uintptr_t function = _Unwind_GetRegionStart(frame);
  caller.is_layer = is_mpi_library(file->name) || is_pmpi_wrapper(*file, function, call) ||
                    is_member_of_cxx_class(*file, function, address);
  if (!caller.is_layer) caller.site = {call, full_path_of(file->name), address - file->base};
  return caller;
}

}  // namespace

std::vector<Caller> find_callers(const char* call, std::uintptr_t return_address) {
  struct Walk {
    const char* call;
    std::uintptr_t first;
    std::vector<Caller> callers{};
  } walk{call, return_address};
  const auto step = [](_Unwind_Context* frame, void* state) {
    auto& [name, first, callers] = *static_cast<Walk*>(state);
    if (callers.empty() && _Unwind_GetIP(frame) != first) return _URC_NO_REASON;
    callers.push_back(describe_caller(frame, name));
    return callers.back().is_layer && callers.size() < most_layers ? _URC_NO_REASON
                                                                   : _URC_NORMAL_STOP;
  };
  _Unwind_Backtrace(step, &walk);
  return std::move(walk.callers);
}

}  // namespace weft
