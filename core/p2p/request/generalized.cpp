#include "core/p2p/request/generalized.hpp"

namespace weft {

void GeneralizedRequest::mark_done() {
  if (done()) fail(ErrorClass::request, "the generalized request is already complete");
  complete();
  free_if_unwanted();
}

void GeneralizedRequest::mark_freed() {
  freed_ = true;
  free_if_unwanted();
}

void GeneralizedRequest::free_if_unwanted() {
  if (!done() || !freed_) return;
  const Callback<void()> callback = callbacks_.free;
  release();
  callback();
}

}  // namespace weft
