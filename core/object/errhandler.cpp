#include "core/object/errhandler.hpp"

namespace weft {
namespace {

const char* name_of(Errhandler::Target target) {
  switch (target) {
    case Errhandler::Target::comm:
      return "communicator";
    case Errhandler::Target::win:
      return "window";
    case Errhandler::Target::file:
      return "file";
    case Errhandler::Target::session:
      return "session";
    case Errhandler::Target::any:
      break;
  }
  return "object";
}

}  // namespace

Errhandler* Errhandler::make_predefined(Index index) {
  if (index > static_cast<Index>(Action::call_user)) return nullptr;
  auto* handler = new Errhandler(Predefined{index});
  // The last index is a second handler that returns, which leaves the rest to a C++ library.
  if (handler->action_ == Action::call_user) handler->action_ = Action::return_code;
  return handler;
}

void Errhandler::check_target(Target target) const {
  if (target_ == Target::any || target_ == target) return;
  fail(ErrorClass::errhandler, "an error handler made for a {} cannot serve a {}", name_of(target_),
       name_of(target));
}

}  // namespace weft
