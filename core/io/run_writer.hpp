#pragma once

#include <span>

#include "core/io/storage.hpp"
#include "datatypes/runs.hpp"

namespace weft::io {

// Writes the ascending runs of one access, and no byte between them. Short runs that lie close
// together in a local file go through its mapping, and any other takes a system call.
class RunWriter {
 public:
  // The access ends with `last_byte`, at the offset `last`.
  RunWriter(const Storage& storage, Count last, std::byte last_byte)
      : storage_(storage), last_(last), last_byte_(last_byte), may_map_(storage.is_local()) {}

  // The runs' bytes follow one another in memory. Adds to `moved` as it goes.
  void write(std::span<const Run> runs, std::byte* memory, Count& moved);

 private:
  bool reach_last_byte();

  const Storage& storage_;
  Count last_;
  std::byte last_byte_;
  bool may_map_;
  bool reached_ = false;
};

}  // namespace weft::io
