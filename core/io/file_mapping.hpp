#pragma once

#include <cstddef>
#include <mutex>
#include <span>

#include "core/base/descriptor.hpp"
#include "datatypes/runs.hpp"

namespace weft::io {

// A part of a local file, mapped so that one system call can write many short runs and leave the
// bytes between them alone. It moves along the file as needed.
//
// This process never stores into the mapping itself. A store raises SIGBUS if the disk is full, if
// a copy on write finds no room or if the file has been truncated, and no check beforehand can rule
// those out. The kernel makes the copy instead, and merely stops.
class FileMapping {
 public:
  // The most runs that one write takes, and the most bytes of the file that they span.
  static constexpr std::size_t most_runs = 1024;
  static constexpr Count longest_span = Count{16} << 20;

  FileMapping() = default;
  FileMapping(const FileMapping&) = delete;
  FileMapping& operator=(const FileMapping&) = delete;
  ~FileMapping() { close(); }

  // Writes consecutive bytes of memory to ascending runs that lie within the file. Returns how many
  // it wrote, which is fewer after any failure.
  Count write(int file, std::span<const Run> runs, const std::byte* memory);
  void close();

 private:
  bool cover(int file, Count first, Count end);
  void unmap();

  std::mutex mutex_;
  std::byte* data_ = nullptr;
  Count offset_ = 0;
  Descriptor readable_;  // of a file that is open for writing only, which cannot be mapped
  bool refused_ = false;
};

}  // namespace weft::io
