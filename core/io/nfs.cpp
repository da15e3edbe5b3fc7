#include "core/io/nfs.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <cerrno>
#include <filesystem>

namespace weft::io::nfs {
namespace {

// The kernel's own limit.
constexpr int most_symbolic_links = 40;

void revalidate(int folder, const char* path, int flags) {
  struct statx status {};
  ::statx(folder, path, flags | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status);
}

// A folder that seems not to exist is judged by the nearest one above it.
bool folder_is_on_nfs(std::filesystem::path folder) {
  struct statfs status {};
  while (::statfs(folder.c_str(), &status) < 0) {
    if ((errno != ENOENT && errno != ESTALE) || !folder.has_relative_path() ||
        !folder.has_parent_path()) {
      return false;
    }
    folder = folder.parent_path();
  }
  return status.f_type == NFS_SUPER_MAGIC;
}

// A client forgets the names in a folder when it sees that the folder has changed.
bool refresh_folders(const std::filesystem::path& last) {
  if (!folder_is_on_nfs(last)) return false;
  std::filesystem::path folder;
  for (const std::filesystem::path& part : last) revalidate(AT_FDCWD, (folder /= part).c_str(), 0);
  return true;
}

}  // namespace

bool refresh_path(const std::string& path) {
  std::filesystem::path name = std::filesystem::path(".") / path;
  for (int links = 0;; ++links) {
    const bool on_nfs = refresh_folders(name.parent_path());
    std::error_code no_link;
    const std::filesystem::path target = std::filesystem::read_symlink(name, no_link);
    if (no_link || links == most_symbolic_links) return on_nfs;
    name = name.parent_path() / target;
  }
}

void refresh_size(int descriptor) { revalidate(descriptor, "", AT_EMPTY_PATH); }

// A refresh alone misses a write within one tick of the server's clock.
void drop_cached_data(int descriptor) { ::posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED); }

}  // namespace weft::io::nfs
