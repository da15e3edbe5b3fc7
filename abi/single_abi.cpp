#include "abi/single_abi.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/error.hpp"

namespace weft {
namespace {

struct Library {
  const char* soname;
  std::string_view abi;
};

constexpr std::array<Library, 4> libraries{{{"libmpi_abi.so.1", "standard"},
                                            {"libmpi.so.12", "MPICH"},
                                            {"libmpich.so.12", "MPICH"},
                                            {"libmpi.so.40", "Open MPI"}}};

std::optional<std::string> path_if_loaded(const char* soname) {
  void* library = ::dlopen(soname, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) {
    ::dlerror();  // The program must not find this failure there.
    return std::nullopt;
  }
  const link_map* map = nullptr;
  std::string path = ::dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : soname;
  ::dlclose(library);
  return path;
}

}  // namespace

void require_single_abi() {
  std::string_view first_abi;
  std::string first_path;
  for (const Library& library : libraries) {
    if (library.abi == first_abi) continue;
    const std::optional<std::string> path = path_if_loaded(library.soname);
    if (!path) continue;
    if (!first_abi.empty()) {
      fail(ErrorClass::other,
           "this process has loaded MPI libraries of two ABIs, {} ({}) and {} ({}); build all of "
           "its parts for one, with the same --abi=standard, mpich or openmpi",
           first_path, first_abi, *path, library.abi);
    }
    first_abi = library.abi;
    first_path = *path;
  }
}

}  // namespace weft
