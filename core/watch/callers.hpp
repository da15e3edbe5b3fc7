#pragma once

#include "core/watch/call_site.hpp"

namespace weft {

// A frame of the calling thread.
struct Caller {
  std::uintptr_t return_address;
  const std::byte* stack;  // the frame's lowest address
  bool is_layer;           // it only passes a call on: Weft's, a language's, or a PMPI wrapper
  CallSite site;           // of a frame that is no layer
};

// The frames from the one with this return address out to the first that is no layer.
std::vector<Caller> find_callers(const char* call, std::uintptr_t return_address);

}  // namespace weft
