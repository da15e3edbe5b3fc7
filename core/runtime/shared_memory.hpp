#pragma once

#include <cstddef>
#include <utility>

#include "core/base/descriptor.hpp"

namespace weft {

// Zeroed memory that is in no file system, and takes room only where it has been touched.
Descriptor make_shared_memory(const char* name, std::size_t size);

// Whether so many more descriptors could be opened now.
bool has_spare_descriptors(int count);

std::size_t round_up_to_pages(std::size_t size);

// Owns a view of shared memory.
class Mapping {
 public:
  enum class Access : bool { read, write };

  Mapping() = default;
  // `offset` is a multiple of the page size.
  Mapping(const Descriptor& memory, std::size_t offset, std::size_t size,
          Access access = Access::write);
  Mapping(Mapping&& other) noexcept { *this = std::move(other); }
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Mapping();

  explicit operator bool() const { return data_ != nullptr; }
  std::byte* data() const { return data_; }

 private:
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace weft
