#include "core/runtime/shared_memory.hpp"

#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <vector>

#include "core/base/error.hpp"

namespace weft {

Descriptor make_shared_memory(const char* name, std::size_t size) {
  // Past this limit ftruncate would raise SIGXFSZ, which explains nothing.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur) {
    fail(ErrorClass::no_mem, "{} bytes of shared memory exceed the limit on file size of {} bytes",
         size, limit.rlim_cur);
  }
  Descriptor memory(memfd_create(name, MFD_CLOEXEC), "make shared memory");
  if (ftruncate(memory.get(), static_cast<off_t>(size)) < 0) fail_system("size shared memory");
  return memory;
}

bool has_spare_descriptors(int count) {
  std::vector<Descriptor> held;
  while (std::ssize(held) < count) {
    if (!held.emplace_back(eventfd(0, EFD_CLOEXEC))) return false;
  }
  return true;
}

std::size_t round_up_to_pages(std::size_t size) {
  const auto page = static_cast<std::size_t>(getpagesize());
  return (size + page - 1) / page * page;
}

Mapping::Mapping(const Descriptor& memory, std::size_t offset, std::size_t size, Access access)
    : size_(size) {
  // Older kernels map a sealed file only privately, which copies nothing until a write.
  const bool writes = access == Access::write;
  void* address = mmap(nullptr, size, writes ? PROT_READ | PROT_WRITE : PROT_READ,
                       writes ? MAP_SHARED : MAP_PRIVATE, memory.get(), static_cast<off_t>(offset));
  if (address == MAP_FAILED) fail_system("map shared memory");
  data_ = static_cast<std::byte*>(address);
}

Mapping::~Mapping() {
  if (data_ != nullptr) munmap(data_, size_);
}

}  // namespace weft
