#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "core/base/descriptor.hpp"
#include "core/base/engine_lock.hpp"
#include "core/io/file_mapping.hpp"
#include "core/io/lustre.hpp"
#include "datatypes/count.hpp"
#include "datatypes/counted.hpp"

namespace weft::io {

enum class Direction : std::uint8_t { read, write };

// A file's name as a program gives it, which may start with a prefix such as "ufs:".
struct FileName {
  explicit FileName(std::string_view given);

  std::string path;
  bool says_nfs = false;
};

// What a file gets if it is new.
struct Creation {
  unsigned permissions;
  lustre::Striping striping;
};

void remove_file(EngineLock& lock, const std::string& path);

// One process's descriptor of a file. Each call releases the engine lock while the system works,
// and throws an Error that names the path and the cause.
class Storage : public Counted {
 public:
  // `flags` are those of open(2). If `just_made`, another process has made sure
  // that the file exists, and a host that remembers otherwise is not believed.
  Storage(EngineLock& lock, std::string path, int flags, const Creation& creation, bool just_made);

  const std::string& path() const { return path_; }
  bool on_nfs() const { return on_nfs_; }
  // Whether it is a regular file of a file system that only this host's kernel writes to.
  bool is_local() const { return is_local_; }
  lustre::Striping striping() const;

  // Moves `n` bytes, or for a read as many as there are. Adds to `moved` as it goes, so that the
  // caller knows how far a failed call got.
  void move(Direction direction, Count offset, std::byte* memory, Count n, Count& moved) const;
  // As FileMapping::write, for a local file.
  Count write_through_mapping(std::span<const Run> runs, const std::byte* memory) const;

  // These see what other hosts have synced.
  Count size() const;
  void resize(Count size) const;
  void preallocate(Count size) const;
  // Stores this process's writes, and lets it see those that others have stored.
  void sync() const;
  // The second half of that.
  void forget_cache() const;
  // A network file system may report a failed write only here.
  void close();

  // Keeps other processes and threads out of a range; readers of different processes share it.
  class Lock {
   public:
    // A length of 0 reaches to any end of the file.
    Lock(const Storage& storage, Direction direction, Count offset, Count length);
    ~Lock();

   private:
    const Storage& storage_;
    std::unique_lock<std::mutex> turn_;
  };

 private:
  void refresh_size() const;
  template <class Call>
  auto checked(const char* action, Call call) const;

  EngineLock& lock_;
  std::string path_;
  Descriptor descriptor_;
  bool writable_;
  bool on_nfs_ = false;
  bool on_lustre_ = false;
  bool is_local_ = false;
  mutable FileMapping mapping_;
  // The system's locks belong to the descriptor, which threads share.
  mutable std::mutex lock_turn_;
};

}  // namespace weft::io
