#pragma once

#include <tsl/robin_map.h>

#include <cstddef>
#include <deque>
#include <map>
#include <mutex>

#include "core/watch/call_site.hpp"
#include "core/watch/python_line.hpp"

namespace weft {

using SiteId = std::uint32_t;

// Numbers the places where a program calls MPI. Any thread may use it.
//
// A call that comes through a Fortran or C++ layer or a PMPI wrapper is unwound once. That shows
// where those frames keep their return addresses, and later calls read them from there.
class CallSites {
 public:
  // Stands for no call, and for those past `most`.
  static constexpr SiteId unknown = 0;
  static constexpr std::size_t most = 1 << 16;

  // `call` is a string constant, and `caller` its entry point's return address. For one `call`, the
  // frames in between must always be the same. It may take Python's GIL, so no lock may be held.
  [[gnu::noinline]] SiteId find(const char* call, const void* caller);

  // The reference stays valid.
  const CallSite& operator[](SiteId id) const;

 private:
  // What a return address stands for, given the way to it from the entry point.
  struct Step {
    enum class Kind : std::uint8_t { program, mpi4py, layer, layer_of_varying_size };
    Kind kind = Kind::program;
    SiteId site = unknown;
    std::ptrdiff_t next = 0;  // of a layer: how far above `find` its own return address lies
  };
  // The call's name or the step before, and a return address.
  using Key = std::pair<const void*, std::uintptr_t>;
  struct HashOfKey {
    std::size_t operator()(Key key) const {
      return (reinterpret_cast<std::uintptr_t>(key.first) + key.second) * 0x9e3779b97f4a7c15 >> 32;
    }
  };

  const Step* follow(const char* call, std::uintptr_t caller, const std::byte* base) const;
  Step learn(const char* call, std::uintptr_t caller, const std::byte* base);
  SiteId find_in_python(const char* call, SiteId otherwise);
  SiteId number(const CallSite& site);

  mutable std::recursive_mutex mutex_;  // A signal handler may call MPI.
  tsl::robin_map<Key, Step*, HashOfKey> by_address_;
  std::deque<Step> steps_;
  std::deque<CallSite> sites_{CallSite{}};
  std::map<CallSite, SiteId> numbers_;
  std::map<std::tuple<const void*, int, const char*>, SiteId> by_python_line_;
  std::shared_ptr<const PythonLine::Api> python_;
};

}  // namespace weft
