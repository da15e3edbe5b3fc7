#include "core/io/file_mapping.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "datatypes/text.hpp"

namespace weft::io {
namespace {

constexpr Count mapped_size = 2 * FileMapping::longest_span;

}  // namespace

Count FileMapping::write(int file, std::span<const Run> runs, const std::byte* memory) {
  const std::lock_guard guard(mutex_);
  if (refused_ || !cover(file, runs.front().displacement, runs.back().end())) return 0;
  std::array<iovec, most_runs> targets;
  iovec source{const_cast<std::byte*>(memory), 0};
  for (std::size_t i = 0; i < runs.size(); ++i) {
    targets[i] = {data_ + (runs[i].displacement - offset_),
                  static_cast<std::size_t>(runs[i].length)};
    source.iov_len += targets[i].iov_len;
  }
  // The "remote" side has its pages pinned, at a cost for each item, so it is the single run.
  const Count written = ::process_vm_readv(::getpid(), targets.data(), runs.size(), &source, 1, 0);
  refused_ = written < 0 && errno != EFAULT;
  return std::max<Count>(written, 0);
}

bool FileMapping::cover(int file, Count first, Count end) {
  if (data_ != nullptr && first >= offset_ && end - offset_ <= mapped_size) return true;
  unmap();
  offset_ = first / longest_span * longest_span;
  const auto map = [&](int descriptor) {
    return ::mmap(nullptr, mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, offset_);
  };
  void* address = map(readable_ ? readable_.get() : file);
  if (address == MAP_FAILED && errno == EACCES && !readable_) {
    readable_ = Descriptor(::open(text("/proc/self/fd/{}", file).c_str(), O_RDWR | O_CLOEXEC));
    address = map(readable_.get());
  }
  refused_ = address == MAP_FAILED;
  if (!refused_) data_ = static_cast<std::byte*>(address);
  return !refused_;
}

void FileMapping::unmap() {
  if (data_ != nullptr) ::munmap(std::exchange(data_, nullptr), mapped_size);
}

void FileMapping::close() {
  unmap();
  readable_.reset();
}

}  // namespace weft::io
