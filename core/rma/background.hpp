#pragma once

#include "core/base/error.hpp"
#include "core/p2p/progress/engine.hpp"

namespace weft::rma {

// Has this process serve other ranks while the program computes, for as long as the result is held.
// Null if the process can have no further thread; it then serves them during its MPI calls.
inline Ref<Counted> serve_in_background(Engine& engine) try {
  return engine.share_progress_thread();
} catch (const Error&) {
  return nullptr;
}

}  // namespace weft::rma
