#include "core/p2p/request/request.hpp"

namespace weft {

void Request::activate() {
  if (!persistent_) fail(ErrorClass::request, "the request is not a persistent one");
  if (active_) fail(ErrorClass::request, "the request has been started and not yet completed");
  reset();
  active_ = true;
  if (table_ != nullptr) table_->starts.add(1);
  try {
    restart();
  } catch (...) {
    active_ = false;
    mark_complete();
    throw;
  }
}

void Request::cancel() { fail(ErrorClass::request, "this kind of request cannot be cancelled"); }

void Request::set_error(Error error) {
  error_ = std::make_unique<Error>(std::move(error));
  recyclable_ = false;
}

void Request::discard() { delete this; }

}  // namespace weft
