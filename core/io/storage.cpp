#include "core/io/storage.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "core/io/failure.hpp"
#include "core/io/nfs.hpp"

namespace weft::io {
namespace {

// These have one copy of each page, whether it is mapped or written to. A network file system may
// send a whole page, with stale bytes of other hosts in it.
constexpr std::array<long, 6> local_file_systems{EXT4_SUPER_MAGIC,  XFS_SUPER_MAGIC,
                                                 BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
                                                 TMPFS_MAGIC,       OVERLAYFS_SUPER_MAGIC};

// Makes a system call until no signal interrupts it, and returns its result or minus its error.
template <class Call>
Count system_call(EngineLock& lock, Call call) {
  const Unlocked unlocked(lock);
  for (;;) {
    const Count result = call();
    if (result >= 0) return result;
    if (errno != EINTR) return -errno;
  }
}

Count checked(const char* action, const std::string& path, Count result) {
  if (result < 0) fail_on_path(action, path, static_cast<int>(-result));
  return result;
}

struct flock range_of(int type, Count offset, Count length) {
  struct flock range {};
  range.l_type = static_cast<short>(type);
  range.l_whence = SEEK_SET;
  range.l_start = offset;
  range.l_len = length;
  return range;
}

// An NFS client cannot tell that a folder has changed twice within one tick of the server's clock.
// But it always asks the server before it creates a file. One that was truly absent stays so.
int open_despite_cached_absence(const char* path, int flags, unsigned permissions) {
  const Descriptor made(::open(path, flags | O_CREAT | O_EXCL, permissions));
  if (!made && errno == EEXIST) return ::open(path, flags | O_CREAT, permissions);
  if (made) ::unlink(path);
  errno = ENOENT;
  return -1;
}

}  // namespace

FileName::FileName(std::string_view given) : path(given) {
  for (const std::string_view prefix :
       {"ufs:", "nfs:", "xfs:", "lustre:", "gpfs:", "panfs:", "beegfs:"}) {
    if (strncasecmp(path.c_str(), prefix.data(), prefix.size()) != 0) continue;
    says_nfs = prefix == "nfs:";
    path.erase(0, prefix.size());
    return;
  }
}

void remove_file(EngineLock& lock, const std::string& path) {
  checked("delete", path, system_call(lock, [&] {
            nfs::refresh_path(path);
            return ::unlink(path.c_str());
          }));
}

template <class Call>
auto Storage::checked(const char* action, Call call) const {
  return io::checked(action, path_, system_call(lock_, [&] { return call(descriptor_.get()); }));
}

Storage::Storage(EngineLock& lock, std::string path, int flags, const Creation& creation,
                 bool just_made)
    : lock_(lock), path_(std::move(path)), writable_((flags & O_ACCMODE) != O_RDONLY) {
  descriptor_ = Descriptor(static_cast<int>(checked("open", [&](int) {
    const bool in_nfs_folder = nfs::refresh_path(path_);
    const auto [permissions, striping] = creation;
    const int file = (flags & O_CREAT) != 0
                         ? lustre::create(path_, flags | O_CLOEXEC, permissions, striping)
                         : ::open(path_.c_str(), flags | O_CLOEXEC);
    if (file >= 0 || errno != ENOENT || !just_made || !in_nfs_folder) return file;
    return open_despite_cached_absence(path_.c_str(), flags | O_CLOEXEC, permissions);
  })));
  struct stat status {};
  checked("open", [&](int file) { return ::fstat(file, &status); });
  if (S_ISDIR(status.st_mode)) fail_on_path("open", path_, EISDIR);
  struct statfs system {};
  if (system_call(lock_, [&] { return ::fstatfs(descriptor_.get(), &system); }) < 0) return;
  on_nfs_ = system.f_type == NFS_SUPER_MAGIC;
  on_lustre_ = system.f_type == lustre::file_system_type;
  is_local_ = S_ISREG(status.st_mode) && std::ranges::count(local_file_systems, system.f_type) > 0;
}

lustre::Striping Storage::striping() const {
  if (!on_lustre_) return {};
  const Unlocked unlocked(lock_);
  return lustre::striping_of(descriptor_.get());
}

void Storage::move(Direction direction, Count offset, std::byte* memory, Count n,
                   Count& moved) const {
  const bool writing = direction == Direction::write;
  for (Count done = 0; done < n;) {
    const Count step = checked(writing ? "write" : "read", [&](int file) {
      const auto left = static_cast<std::size_t>(n - done);
      return writing ? ::pwrite(file, memory + done, left, offset + done)
                     : ::pread(file, memory + done, left, offset + done);
    });
    if (step == 0 && writing) fail_on_path("write", path_, ENOSPC);
    if (step == 0) return;
    done += step;
    moved += step;
  }
}

Count Storage::write_through_mapping(std::span<const Run> runs, const std::byte* memory) const {
  const Unlocked unlocked(lock_);
  return mapping_.write(descriptor_.get(), runs, memory);
}

void Storage::refresh_size() const {
  if (!on_nfs_) return;
  const Unlocked unlocked(lock_);
  nfs::refresh_size(descriptor_.get());
}

Count Storage::size() const {
  refresh_size();
  return checked("find the size of", [](int file) { return ::lseek(file, 0, SEEK_END); });
}

void Storage::resize(Count size) const {
  // An NFS client does nothing if the size is the one that it remembers.
  refresh_size();
  checked("resize", [&](int file) { return ::ftruncate(file, size); });
}

// Where the file system cannot reserve space, the C library writes a zero into each block in which
// it reads a zero or the end of the file. So nothing that it reads may be stale.
void Storage::preallocate(Count size) const {
  if (size == 0) return;
  if (on_nfs_) sync();
  const Count old_size = this->size();
  checked("preallocate", [&](int file) {
    errno = ::posix_fallocate(file, 0, size);
    // It cannot read a file that is open for writing only.
    if (errno == EBADF) {
      errno = size > old_size ? ::posix_fallocate(file, old_size, size - old_size) : 0;
    }
    return errno == 0 ? 0 : -1;
  });
  if (on_nfs_) sync();
}

void Storage::sync() const {
  if (writable_) {
    // EINVAL is from a device, such as /dev/null, that has nothing to store.
    checked("sync", [](int file) { return ::fsync(file) == 0 || errno == EINVAL ? 0 : -1; });
  }
  forget_cache();
}

void Storage::forget_cache() const {
  if (!on_nfs_) return;
  const Unlocked unlocked(lock_);
  nfs::refresh_size(descriptor_.get());
  nfs::drop_cached_data(descriptor_.get());
}

void Storage::close() {
  mapping_.close();
  // A Descriptor ignores what close(2) says, but closing a copy flushes just as well.
  const Descriptor last = std::move(descriptor_);
  checked("close", [&](int) {
    const int copy = ::fcntl(last.get(), F_DUPFD_CLOEXEC, 0);
    return copy < 0 ? 0 : ::close(copy);
  });
}

Storage::Lock::Lock(const Storage& storage, Direction direction, Count offset, Count length)
    : storage_(storage) {
  {
    const Unlocked unlocked(storage.lock_);
    turn_ = std::unique_lock(storage.lock_turn_);
  }
  auto range = range_of(direction == Direction::write ? F_WRLCK : F_RDLCK, offset, length);
  storage.checked("lock", [&](int file) { return ::fcntl(file, F_OFD_SETLKW, &range); });
}

Storage::Lock::~Lock() {
  auto everything = range_of(F_UNLCK, 0, 0);
  system_call(storage_.lock_,
              [&] { return ::fcntl(storage_.descriptor_.get(), F_OFD_SETLK, &everything); });
}

}  // namespace weft::io
