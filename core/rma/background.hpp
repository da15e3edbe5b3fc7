#pragma once

#include "core/base/error.hpp"
#include "core/p2p/progress_thread.hpp"
#include "core/runtime/shared_memory.hpp"

namespace weft::rma {

// Has this process serve other ranks while the program computes, for as long as the result is held.
// Null if the process can have no further thread, or not the descriptors on which one sleeps; it
// then serves them during its MPI calls.
inline Ref<Counted> serve_in_background(Engine& engine) try {
  return has_spare_descriptors(descriptors_for_sleep) ? ProgressThread::share(engine) : nullptr;
} catch (const Error&) {
  return nullptr;
}

}  // namespace weft::rma
