#include "core/watch/call_site.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>

#include <array>
#include <filesystem>

namespace weft {
namespace {

// Weft's, or a vendor's Fortran or C++ library over it.
bool is_mpi_library(const std::filesystem::path& file) {
  const std::string name = file.filename();
  return name.starts_with("libmpi") || name.starts_with("libweft");
}

}  // namespace

CallSite find_call_site() {
  std::array<void*, 64> frames{};
  const int depth = backtrace(frames.data(), frames.size());
  CallSite site;
  for (int frame = 0; frame < depth; ++frame) {
    // A return address may already belong to the next line.
    const char* address = static_cast<char*>(frames.at(frame)) - 1;
    Dl_info info{};
    link_map* object = nullptr;
    if (dladdr1(address, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0) continue;
    if (site.call.empty()) {
      std::string_view symbol = info.dli_sname != nullptr ? info.dli_sname : "";
      if (symbol.starts_with('P')) symbol.remove_prefix(1);
      if (symbol.starts_with("MPI")) site.call = symbol;
    } else if (!is_mpi_library(object->l_name)) {
      std::error_code ignored;
      site.file = std::filesystem::canonical(
          *object->l_name != '\0' ? object->l_name : "/proc/self/exe", ignored);
      site.offset = reinterpret_cast<std::uintptr_t>(address) - object->l_addr;
      break;
    }
  }
  return site;
}

}  // namespace weft
